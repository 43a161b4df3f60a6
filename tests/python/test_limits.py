"""docs/limits.md: what is past a limit is refused, in a process with little memory and time."""

import hashlib
import importlib.util
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cukiln
from cukiln import cuda

MIB = 1 << 20
KERNEL = "__global__ void k(int* x) { *x = 7; }"
PTX = ".version 8.0\n.target sm_80\n.address_size 64\n"
_serial = itertools.count()


def sparse(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size)
    return name


def chain_of_headers(depth):
    headers = {f"{i}.h": f'#include "{i + 1}.h"' for i in range(1, depth)} | {f"{depth}.h": KERNEL}
    return cukiln.compile('#include "1.h"', headers=headers)


def many_headers(count):
    headers = {f"{i}.h": "" for i in range(count)}
    return cukiln.compile("".join(f'#include "{name}"\n' for name in headers), headers=headers)


def doubling_headers():
    from cukiln.compat.pycuda import compiler

    for i in range(40):
        Path(f"{i}.h").write_text(f'#include "{i + 1}.h"\n' * 2 + f"/*{' ' * 50_000}*/")
    compiler.preprocess_source('#include "0.h"', ["-I."], "nvcc")


def multiplying_options():
    for i in range(12):
        Path(f"{i}.txt").write_text(f"-optf {i + 1}.txt " * 50 * (i < 11) + " " * 1000)
    cukiln.compile(KERNEL, options=["-optf", "0.txt"])


def python_kernel(body):
    path = Path(f"kernel{next(_serial)}.py").absolute()
    path.write_text(f"from cukiln import cuda\n@cuda.jit\ndef k(x):\n    v = x[0]\n{body}\n")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.k


def run_python(body, size=1):
    x = np.ones(size)
    python_kernel(body)[1, 1](x)
    return x


def fuse(function):
    return cukiln.fuse(function)(cukiln.asarray(np.ones(3, np.float32))).numpy()


def endless_sum(x):
    while True:
        x = x + x


def load_on_cpu(text):
    with cukiln.device("cpu"):
        return cukiln.load(PTX + text)


def rule(text):
    return cukiln.Op("f", KERNEL, inputs={"x": "T[n]"}, outputs={"y": f"T[{text}]"})


SOURCE_LIMIT = "the limit for a source with its headers is 64 MiB"
IMAGE_LIMIT = "the limit for an image or an input of a link is 512 MiB"
OPTIONS_LIMIT = "the limit for all files of options together is 1 MiB"
PTX_LIMIT = "the limit for PTX is 128 MiB"
TREE_LIMIT = "nests over 1500 deep"
TUPLE_LIMIT = "a tuple holds at most 10000 items"

REFUSALS = {
    "source": (lambda: cukiln.compile(b" " * (64 * MIB + 1)), SOURCE_LIMIT),
    "endless source": (lambda: cukiln.compile_file("/dev/zero"), SOURCE_LIMIT),
    "headers in memory": (
        lambda: cukiln.compile(KERNEL, headers=dict.fromkeys("abcd", b" " * 16 * MIB)),
        SOURCE_LIMIT,
    ),
    "header": (
        lambda: cukiln.compile(f'#include "{sparse("vast.h", 1 << 36)}"'),
        f"with vast.h, is too large: {SOURCE_LIMIT}",
    ),
    "endless header": (lambda: cukiln.compile('#include "/dev/zero"'), "/dev/zero"),
    "doubling headers": (doubling_headers, SOURCE_LIMIT),
    "count of headers": (lambda: many_headers(20_001), "includes over 20000 headers"),
    "include depth": (lambda: chain_of_headers(15_000), "501.h is included over 500 deep"),
    "endless options": (lambda: cukiln.compile("", options=["-optf=/dev/zero"]), OPTIONS_LIMIT),
    "multiplying options": (multiplying_options, OPTIONS_LIMIT),
    "brackets": (
        lambda: cukiln.compile("\n__global__ void k" + "(" * 500_000 + "{"),
        "kernel.cu(2): error: brackets nest over 10000 deep",
    ),
    "image": (lambda: cukiln.load(sparse("vast.cubin", 1 << 36)), IMAGE_LIMIT),
    "endless image": (lambda: cukiln.load("/dev/zero"), IMAGE_LIMIT),
    "input of a link": (lambda: cukiln.link(Path(sparse("vast.a", 1 << 36))), IMAGE_LIMIT),
    "ptx": (lambda: cukiln.load(PTX.encode().ljust(128 * MIB + 1)), PTX_LIMIT),
    "ptx scopes": (
        lambda: load_on_cpu(".entry k() " + "{" * MIB),
        "scopes nest too deeply: the limit is 64",
    ),
    "ptx initialiser": (
        lambda: load_on_cpu(".global .u32 x = " + "(" * MIB),
        "an expression nests too deeply: the limit is 64",
    ),
    "ptx dimensions": (
        lambda: load_on_cpu(f".global .u32 x{'[1]' * 100_000} = {'{' * 100_000}"),
        "too many dimensions: the limit is 64",
    ),
    "fused steps": (lambda: fuse(endless_sum), "endless_sum has over 20000 operations"),
    "fused numbers": (
        lambda: fuse(lambda x: sum(x * i for i in range(2100))),
        "a generated kernel takes 2048",
    ),
    "python sum": (lambda: run_python("    x[0] = v" + " + v" * 1500), TREE_LIMIT),
    "python conditions": (
        lambda: run_python("    x[0] = v" + " and v" * 20_000),
        TREE_LIMIT,
    ),
    "python doubling tuple": (lambda: run_python("    v = v, v\n" * 60), TUPLE_LIMIT),
    "python repeated tuple": (lambda: run_python("    v = (v,) * 10**15"), TUPLE_LIMIT),
    "python power": (lambda: run_python("    x[0] = ((9**1000) ** 1000) ** 1000"), "64 bits"),
    "signature's tuple": (lambda: cuda.jit("void(UniTuple(i4, 10000000000))"), TUPLE_LIMIT),
    "signature's depth": (lambda: cuda.jit("void" + "(i4)" * 100_000), "is not a signature"),
    "operator": (lambda: cukiln.Op.deserialize(" " * (64 * MIB + 1)), "may have 67108864"),
    "rule's depth": (lambda: rule("(" * 2000 + "n" + ")" * 2000), "64"),
    "rule's length": (lambda: rule("n" + "+n" * MIB), "4096"),
}


def doubling_symbol():
    """`f(P<int, int>, P<that, that>, ...)`, whose spelling would take terabytes."""
    digits = [np.base_repr(i, 36) for i in range(40)]
    symbol = "_Z1f1PIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in digits)
    assert [k.name for k in load_on_cpu(f".visible .entry {symbol}() {{}}").kernels] == [symbol]


def deep_symbol():
    symbol = "_Z1f" + "P" * 200_000 + "i"
    assert [k.name for k in load_on_cpu(f".visible .entry {symbol}() {{}}").kernels] == [symbol]


def deep_scan():
    unused = f"#ifdef NEVER\n__global__ void deep(a{'<a' * 300_000}) {{}}\n#endif\n"
    with pytest.raises(cukiln.CompileError, match="#error directive: stop"):
        cukiln.compile(unused + '#error stop\n#include "nowhere"')


def python_1400_terms():
    assert run_python("    x[0] = v" + " + 1" * 1400)[0] == 1401


def python_long_chains():
    branches = "".join(f"    elif v == {i}:\n        x[0] = {-i}\n" for i in range(300, 0, -1))
    assert run_python("    if v < 0" + " and v" * 1400 + ":\n        pass\n" + branches)[0] == -1


def headers_500_deep():
    x = np.zeros(1, np.int32)
    chain_of_headers(500)["k"][1, 1](x)
    assert x[0] == 7


ACCEPTED = {
    each.__name__: each
    for each in (
        doubling_symbol,
        deep_symbol,
        deep_scan,
        python_1400_terms,
        python_long_chains,
        headers_500_deep,
    )
}


def serve():
    """Runs each case that is named on a line, with a fresh allowance of time."""
    import resource

    cukiln.compile(KERNEL)["k"][1, 1](np.zeros(1, np.int32))
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 1536 * MIB, -1))
    for name in map(str.strip, sys.stdin):
        resource.setrlimit(resource.RLIMIT_CPU, (int(sum(os.times()[:2])) + 10, -1))
        try:
            (ACCEPTED.get(name) or REFUSALS[name][0])()
            print("accepted", flush=True)
        except BaseException as error:
            is_clear = isinstance(error, cukiln.Error) or "pycuda" in type(error).__module__
            print("refused" if is_clear else repr(type(error)), repr(str(error)[:2000]), flush=True)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """One child serves all the cases, unless one kills it."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's limits on a process")
    children = []

    def run(name):
        if not children or children[-1].poll() is not None:
            # NVIDIA's driver takes more address space than any useful cap would leave.
            children.append(
                subprocess.Popen(
                    [sys.executable, __file__],
                    cwd=tmp_path_factory.mktemp("limits"),
                    env={**os.environ, "CUKILN_DEVICE": "cpu", "MALLOC_ARENA_MAX": "2"},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
        child = children[-1]
        print(name, file=child.stdin, flush=True)
        return child.stdout.readline().strip() or f"died with {child.wait()}"

    yield run
    for child in children:
        child.kill()
        child.communicate()


@pytest.mark.parametrize("name", REFUSALS)
def test_past_a_limit_comes_a_refusal_that_names_it(capped, name):
    outcome = capped(name)
    assert outcome.startswith("refused")
    assert REFUSALS[name][1] in outcome


@pytest.mark.parametrize("name", ACCEPTED)
def test_large_input_within_the_limits_is_taken(capped, name):
    assert capped(name) == "accepted"


def test_a_fused_sum_of_500_terms():
    assert fuse(lambda x: sum(x * i for i in range(500))).tolist() == [499 * 250] * 3


def test_each_of_many_kernels_is_found_with_its_own_signature():
    source = "".join(f"__global__ void k{i}(int* x{i}) {{ *x{i} += {i}; }}\n" for i in range(200))
    module = cukiln.compile(source + "__global__ void k7(float* other) {}")
    x = cukiln.zeros(1, np.int32)
    for i in set(range(200)) - {7}:
        assert module[f"k{i}"].signature == f"k{i}(int* x{i})"
        module[f"k{i}"][1, 1](x)
    assert x.numpy()[0] == sum(range(200)) - 7
    with pytest.raises(cukiln.ArgumentError, match="k7 is overloaded"):
        module["k7"]


@pytest.mark.parametrize("value", [b"", b"\0" * 16 + b"\xff" * 8, b"\0" * 999])
def test_a_malformed_cache_entry_with_a_sound_digest_is_rebuilt(tmp_path, monkeypatch, value):
    monkeypatch.setenv("CUKILN_CACHE_DIR", str(tmp_path))
    cukiln.compile(KERNEL)
    (entry,) = tmp_path.rglob("*.cukiln")
    heading, _, sound = entry.read_bytes().partition(b"\n")
    old, new = (hashlib.sha256(each).hexdigest().encode() for each in (sound, value))
    assert old in heading
    entry.write_bytes(heading.replace(old, new) + b"\n" + value)
    assert cukiln.compile(KERNEL)["k"].signature == "k(int* x)"


def test_a_long_python_kernel_still_checks_its_indices(python, tmp_path):
    body = "".join(f"    x[{i}] = v + {i}\n" for i in range(249)) + "    x[-1] = 250"
    child = python(
        f"""
        import os, sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        os.chdir({str(tmp_path)!r})
        from test_limits import np, python_kernel
        kernel, x = python_kernel({body!r}), np.ones(250)
        kernel[1, 1](x)
        print(x.tolist() == list(range(1, 251)))
        kernel[1, 1](x[:240])
        """,
        CUKILN_DEVICE="cpu",
    )
    assert child.stdout == "True\n", child.stderr
    assert "kernel0.py:245" in child.stderr
    assert "index 240 is out of bounds for axis 0 of `x`, whose length is 240" in child.stderr


if __name__ == "__main__":
    serve()
