"""Headers, and files as people save them."""

import codecs
import math

import numpy as np
import pytest

import cukiln

STORE = "__global__ void k(int* out) { *out = VALUE; }\n"


def stored_by(module):
    out = np.zeros(1, np.int32)
    module["k"][1, 1](out)
    return out[0]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def includes(names):
    return "".join(f"#include <{name}>\n" for name in names.split())


# What each header must give, as a condition that holds on the device.
STANDARD = {
    "assert.h": "(assert(out), true)",
    "cassert": "(assert(out), true)",
    "float.h": "FLT_EPSILON == 0x1p-23f && FLT_MIN == 0x1p-126f && DBL_MIN == 0x1p-1022",
    "cfloat": "FLT_MAX == 0x1.fffffep127f && DBL_MAX == 0x1.fffffffffffffp1023",
    "inttypes.h": "sizeof(PRId64) == 4",
    "cinttypes": "sizeof(std::intmax_t) == 8",
    "limits.h": "INT_MIN == -0x7fffffff - 1 && UINT_MAX == ~0u && CHAR_MIN == char(CHAR_MAX + 1)",
    "climits": "LLONG_MAX == ~0ull >> 1",
    "math.h": f"M_PI == {math.pi} && isnan(NAN) && isinf(INFINITY) && sizeof(pow(2.f, 2.)) == 8",
    "cmath": "std::sqrt(16) == 4 && std::abs(-1.5f) == 1.5f && sizeof(std::pow(2.f, 2.f)) == 4",
    "stddef.h": "offsetof(float4, z) == 8",
    "cstddef": "sizeof(std::ptrdiff_t) == 8",
    "stdint.h": "uint8_t(-1) == UINT8_MAX && UINT64_C(1) << 63 == INT64_MAX + 1ull",
    "cstdint": "std::int16_t(0x8000) == INT16_MIN",
    "stdio.h": 'sizeof(printf("")) == 4',
    "cstdio": 'sizeof(std::printf("")) == 4',
    "stdlib.h": "abs(-2) == 2 + EXIT_SUCCESS",
    "cstdlib": "std::llabs(-2) == 2",
    "string.h": "memset(out, 0, 4) == out",
    "cstring": "std::memset(out, 0, 4) == out",
    "time.h": "sizeof(time_t) == 8",
    "ctime": "sizeof(std::clock()) == sizeof(clock_t)",
    "algorithm": "std::clamp(5, std::min(1, 2), std::max(3, 4)) == 4",
    "limits": "std::numeric_limits<short>::max() == 32767",
    "type_traits": "std::is_same_v<std::remove_cv_t<const int>, int>",
    "utility": "std::make_pair(1, 2).second == 2",
    "cuda.h": "CUDA_VERSION >= 13000",
    "cuda_runtime.h": "make_int2(1, 2).y == 2",
}


@pytest.mark.parametrize("header", STANDARD)
def test_a_standard_header_stands_alone(header):
    module = cukiln.compile(includes(header) + STORE.replace("VALUE", STANDARD[header]))
    assert (module.log, stored_by(module)) == ("", 1)


@pytest.mark.parametrize("order", [1, -1], ids=["standard first", "toolkit first"])
def test_standard_headers_get_on_with_the_toolkits(order):
    toolkit = "cuda_fp16.h cuda_bf16.h cooperative_groups.h cuda/std/complex cub/cub.cuh"
    source = includes(" ".join([" ".join(STANDARD), toolkit][::order]))
    module = cukiln.compile(f"""{source}
        __global__ void k(int* out) {{
            using Block = cub::BlockReduce<int, 64>;
            using Warp = cub::WarpReduce<int>;
            __shared__ Block::TempStorage block;
            __shared__ Warp::TempStorage warps[2];
            int rank = cooperative_groups::this_thread_block().thread_rank();
            int all = Block(block).Sum(rank), own = Warp(warps[rank / 32]).Sum(rank);
            if (rank == 0) out[0] = all, out[1] = own, out[2] = __half2int_rn(__float2half(M_PI));
        }}""")
    out = np.zeros(3, np.int32)
    module["k"][1, 64](out)
    assert (module.log, out.tolist()) == ("", [sum(range(64)), sum(range(32)), 3])


def test_the_names_that_nvcc_gives_need_no_include():
    module = cukiln.compile("""
        constexpr float lowest = -INFINITY;
        __global__ void k(int* out) {
            uint a = INT_MAX; uint32_t b = offsetof(int2, y); std::size_t c = std::sqrt(9);
            *out = out != NULL && a == 0x7fffffff && b == 4 && c == 3 && lowest < -FLT_MAX &&
                   isnan(NAN) && int(M_PI) == 3;
        }""")
    assert stored_by(module) == 1


def test_a_source_may_define_those_names_itself():
    source = "typedef unsigned long uint64_t; constexpr int M_PI = 3;\n"
    assert stored_by(cukiln.compile(source + STORE.replace("VALUE", "M_PI + INT_MAX % 2"))) == 4


def test_headers_with_one_spelling_are_kept_apart(tmp_path):
    files = {
        "main.cu": '#include "a/api.h"\n#include "b/api.h"\n#include "b/../a/util.h"\n' + STORE,
        "a/api.h": '#include "util.h"',
        "a/util.h": '#pragma once\n#include "api.h"\nconstexpr int tens = 4;',
        "b/api.h": '#include "util.h"\n#define VALUE tens * 10 + ones',
        "b/util.h": "#pragma once\nconstexpr int ones = 2;",
    }
    write(tmp_path, files)
    assert stored_by(cukiln.compile_file(tmp_path / "main.cu")) == 42


def test_the_order_of_the_search(tmp_path):
    write(tmp_path, {f"{n}/v.h": f"#define VALUE {n}" for n in (1, 3, 4)})
    write(
        tmp_path,
        {"1/quoted.cu": '#include "v.h"\n' + STORE, "1/angled.cu": includes("v.h") + STORE},
    )
    memory = {"v.h": "#define VALUE 2"}
    folders = {"include_dirs": [tmp_path / "3"], "options": ["-I", str(tmp_path / "4")]}
    angled = tmp_path / "1/angled.cu"
    assert stored_by(cukiln.compile_file(tmp_path / "1/quoted.cu", headers=memory, **folders)) == 1
    assert stored_by(cukiln.compile_file(angled, headers=memory, **folders)) == 2
    assert stored_by(cukiln.compile_file(angled, **folders)) == 3
    assert stored_by(cukiln.compile_file(angled, options=folders["options"])) == 4


def test_headers_in_memory_include_their_neighbours_and_hold_kernels():
    headers = {"lib/k.h": '#include "v.h"\nstatic ' + STORE, "lib/v.h": "#define VALUE 5"}
    assert stored_by(cukiln.compile("#include <lib/k.h>", headers=headers)) == 5


def test_a_header_can_be_included_by_an_option(tmp_path):
    write(tmp_path, {"v.h": "#define VALUE 6"})
    assert stored_by(cukiln.compile(STORE, options=["-include", str(tmp_path / "v.h")])) == 6


def test_a_template_is_instantiated_from_the_headers_as_they_were(tmp_path):
    write(tmp_path, {"v.h": "#define VALUE 1"})
    module = cukiln.compile(includes("v.h") + "template <int> " + STORE, include_dirs=[tmp_path])
    write(tmp_path, {"v.h": "#define VALUE 2"})
    out = np.zeros(1, np.int32)
    module["k<0>"][1, 1](out)
    assert out[0] == 1


def test_an_error_in_a_header_shows_its_file_line_and_text(tmp_path):
    write(tmp_path, {"my é/bad.h": "\n\nint x = oops; // 中文".encode("gbk")})
    with pytest.raises(cukiln.CompileError) as caught:
        cukiln.compile(includes("bad.h"), include_dirs=[tmp_path / "my é"])
    assert str(caught.value).startswith(f"{tmp_path}/my é/bad.h(3): error")
    assert "int x = oops;" in str(caught.value)


def test_missing_files_are_named(tmp_path):
    with pytest.raises(cukiln.CompileError, match="absent.cu: No such file"):
        cukiln.compile_file(tmp_path / "absent.cu")
    with pytest.raises(cukiln.CompileError, match=r'kernel.cu\(2\).*"absent.h"'):
        cukiln.compile('\n#include "absent.h"')


# The last character of the GBK, Big5 and Shift-JIS comments ends in the byte of a backslash.
@pytest.mark.parametrize(
    ("encoding", "mark", "comment", "newline"),
    [
        ("utf-8", b"", "中文 é 😀", "\n"),
        ("utf-8", codecs.BOM_UTF8, "中文", "\r\n"),
        ("ascii", b"", "old Mac", "\r"),
        ("utf-16-le", codecs.BOM_UTF16_LE, "中文 😀", "\r\n"),
        ("utf-16-be", codecs.BOM_UTF16_BE, "中文", "\n"),
        ("utf-16-le", b"", "中文", "\r\n"),
        ("utf-16-be", b"", "中文", "\n"),
        ("cp1252", b"", "café", "\r\n"),
        ("gbk", b"", "中文乗", "\r\n"),
        ("big5", b"", "成功", "\n"),
        ("shift_jis", b"", "一覧表", "\r\n"),
    ],
)
def test_files_compile_as_people_save_them(tmp_path, encoding, mark, comment, newline):
    def saved(text):
        return mark + f"// {comment}\n{text}".replace("\n", newline).encode(encoding)

    folder = tmp_path / "my 内核 é"
    files = {"k é.cu": saved('#include "v.h"\n' + STORE), "v.h": saved("#define VALUE \\\n 7")}
    write(folder, files)
    module = cukiln.compile_file(folder / "k é.cu", options=["-lineinfo"])
    assert (module.log, stored_by(module)) == ("", 7)


def test_a_string_keeps_the_bytes_of_its_code_page(tmp_path):
    write(tmp_path, {"s.cu": '__device__ unsigned char s[] = "é1\\n";'.encode("cp1252")})
    assert cukiln.compile_file(tmp_path / "s.cu").variable("s").numpy().tobytes() == b"\xe91\n\0"


def test_no_break_spaces_are_spaces_except_in_strings():
    source = STORE.replace("VALUE", '1 + sizeof(" ")').replace(" ", "\N{NO-BREAK SPACE}")
    assert stored_by(cukiln.compile(source)) == 4


def test_a_nul_is_not_taken_for_the_end_of_the_source():
    with pytest.raises(cukiln.CompileError, match=r"kernel.cu\(2\).*NUL"):
        cukiln.compile("__global__ void a() {}\n\0__global__ void b() {}")
    headers = {"binary.h": "int a;\0int b;"}
    with pytest.raises(cukiln.CompileError, match=r"binary.h.*NUL"):
        cukiln.compile(includes("binary.h"), headers=headers)
    assert cukiln.compile("#if 0\n#include <binary.h>\n#endif", headers=headers).kernels == []
