"""The inputs that each target of tests/fuzz starts from. A tuple is one input of several pieces."""

import functools
import json
import os
import re
import struct
from pathlib import Path

import cukiln
from cukiln import _core
from differential import form, nvrtc
from differential.forms import FAMILIES
from differential.program import FOLDER as KERNELS
from test_execution_random_programs import HEADER, Program

STORED = Path(__file__).with_name("stored")

SOURCE = r"""
#pragma once
#include "1.h"
#if __has_include(<2.h>)
#define KERNEL extern "C" __global__ void
#elif 0
it's prose
#endif
namespace a::b { struct Pair { int x; float y; }; enum class E : short { e };
template <class T, int N = (1 > 2)> __global__ void __launch_bounds__(32) fill(T (*rows)[N]) {} }
__constant__ float4 table[2][3];
KERNEL plain(const volatile char* __restrict__ text, int n = 1'000) { R"x(")x"; /* ; */ }
__global__ void many(a::b::Pair p, a::b::Pair** q, a::b::E e, void (*f)(int),
  int a::b::Pair::* m) {}
"""
SYMBOLS = [
    "_Z5saxpyfPKfPfi",
    "_Z1kOi",
    "_Z4manyN1a1b4PairEPPS1_NS0_1EEPFviEMS1_i",
    "_ZN12_GLOBAL__N_14fillI6float4Li3EEEvPAT0__T_",
    "_Z1kN4cuda3std7complexIdEEPVK6__half11double4_32aPSt4byte",
    "_Z1f1PIiiES_IS0_S0_ES_IS1_S1_ES_IS2_S2_ES_IS3_S3_E",
    "_Z5probeI4listIJ4factIPKffLm4ELm4EES1_IiiLm4ELm4EEEEEvv",
    "_Z5probeI4listIJ4factIA2_A3_6float4S2_Lm16ELm16EEEEEvv",
]
PART = """.version 8.0
.target sm_80
.address_size 64
.file 1 "a.cu"
.extern .func (.param .b32 r) {other}(.param .b32 a);
.common .global .u32 shared[2];
.global .u64 own = generic(shared);
.visible .func (.param .b32 r) {name}(.param .b32 a) {{ .loc 1 2 3 ret; }}
.func (.param .b32 r) second(.param .b32 a);
.alias second, {name};
.weak .entry k() {{ .reg .b32 %r<2>; ld.global.u32 %r1, [own]; call (%r1), {other}, (%r1); }}
.section .debug_str {{ .b8 0 }}

// Notes for cukiln's fault reports
// source 1 a.cu
// | a line
// kernel k
// pointer 0 x 4 float
"""


def one_kernel_each(ptx):
    """The module once for each kernel, with no other kernels and no debugging sections."""
    entry = re.compile(r"^(?:\.visible )?\.entry .*?^}$", re.MULTILINE | re.DOTALL)
    ptx = re.sub(r"//.*", "", ptx).partition("\t.section")[0]
    rest = entry.sub("", ptx)
    return [rest + kernel for kernel in entry.findall(ptx)]


def ptx_run():
    for forms in FAMILIES.values():
        cases = list(forms())
        yield from (form.ptx([case]) for case in cases[:: max(len(cases) // 25, 1)])
    for seed in range(20):
        yield HEADER + Program(seed).kernel("k")
    for path in sorted(KERNELS.glob("*.cu")):
        yield from one_kernel_each(nvrtc.compile_to_ptx(path))


@functools.cache
def _module():
    module = cukiln.compile(SOURCE, headers={"1.h": "", "2.h": ""})
    module.variable("table")
    return module


def _elf():
    """A cubin that is only a header, a table of one kernel, and its name."""
    header = struct.pack("<16sHH20xQ10xHHH", b"\x7fELF", 1, 190, 64, 64, 2, 0)
    section = struct.Struct("<4xI16xQQI20x").pack
    symbol = struct.pack("<IBBH16x", 1, 0x12, 0x10, 1)
    return header + section(2, 192, 24, 1) + section(3, 216, 3, 0) + symbol + b"\0k\0"


def _forms():
    """Each stored operator up to its digest, with one line of PTX for each kernel."""
    for path in sorted(STORED.glob("*-operator-*.txt")):
        lines, kept = iter(path.read_text().splitlines()[:-1]), []
        for line in lines:
            if line.startswith("ptx "):
                kept += ["ptx 1", [next(lines) for _ in range(int(line[4:]))][-1]]
            else:
                kept.append(line)
        yield "\n".join([*kept, ""])


def ptx_link():
    yield PART.format(name="f", other="g"), PART.format(name="g", other="f")


def text():
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gb18030"):
        yield 'int\u00a0x; // \u8868\\\r\n"\U0001f600\u3000"\r'.encode(encoding)


def source():
    yield SOURCE + "int main() {}", '#pragma once\n#include "2.h"\n#include <a>', "#include NAME"


def log():
    yield (
        'a.cu(1): error: identifier "exit" is undefined\n  exit(1);\n  ^\n'
        "b.h(2): note #3328-D: here\n"
        "__nv_name_map(2): error: no. Input name expression was: &k\n"
        "  #pragma nv_mangled_name &k\n"
        "          detected during __cukiln_probe at line 2 of __nv_name_map\n"
        'a.cu(2): catastrophic error: cannot open source file "vector"\n'
        '1 error detected in the compilation of "a.cu".\n'
    )


def options():
    yield "-DA=1,B", "-U", "C", "-I a", "--std=c++14", "-rdc=true", "-Werror", "-maxrregcount=0"
    yield "--cukiln-as-nvcc", "-Xcompiler", '"-DA=\\"b\\",-I c"', "-Xptxas=-v,-O2", "-include=a,b"
    yield "-gencode", "arch=compute_90a,code=[sm_90a]", "-dlto", "--ftz=true", "-G", "-lineinfo"
    yield "--Werror=reorder,all-warnings", "--use_fast_math", "-optf", "options"


def symbols():
    return SYMBOLS


def cache():
    _module()
    for path in sorted(Path(os.environ["CUKILN_CACHE_DIR"]).rglob("*.cukiln")):
        yield path.read_bytes().partition(b"\n")[2]
    yield struct.pack("<Q1sBQ3sQ", 1, b"a", 2, 3, b"ptx", 0)  # An input of a link.


def binaries():
    ptx = b"// a\n/* b */ .version 8.0\n\0"
    entry = struct.pack("<HHIQIIII", 1, 1, 32, len(ptx), 0, 0, 0, 80) + ptx
    fatbin = b"\x50\xed\x55\xba" + struct.pack("<HHQ", 1, 16, 2 * len(entry)) + 2 * entry
    return _elf(), fatbin, ptx, b"!<arch>\n", b"BC\xc0\xde", b"; a\ndefine void @f()"


def operator_form():
    return [(each, "bins=3" if "bins" in each else "", "2,3 2,3") for each in _forms()]


def rules():
    yield (
        *("T[..., 2 * c, n]", "float32[c, m]", "(n - m) // k + 1"),
        *("T[..., max(c, 1), min(s, 9) % 7]", "ceil_div(y.size, 4) + b"),
        *("k=3, b=false, f=1e-3", "5,4,9 2,3"),
    )
    yield "T[a, b1]", "T[]", "x.size * x.size", "T[s - -a]", "a", "k=-1", "4294967296,2147483647 "


def tensorrt_fields():
    types = {"FLOAT32": 1, "FLOAT64": 2, "INT32": 5, "CHAR": 6}
    for fields in json.loads((STORED / "tensorrt-fields-1.json").read_text()).values():
        pieces = []
        for name, kind, _, data in fields:
            data = data.partition("sha256 ")[0].encode() if kind == "CHAR" else bytes.fromhex(data)
            pieces += [name, bytes([types[kind]]) + data]
        yield tuple(pieces)


def argument_format():
    return "@PPif", "2F 3s0p?x\tD", "32760xi", "bBhHIlLqnQNedc"


def pickles():
    yield tuple(_core._module_form(_module()))
    yield tuple(_core._kernel_form(_module()["many"])[1])
    yield "a.cubin", "image", _elf()
