"""Processor time for an input and for ten times as much, beside bare NVRTC where it is the cost.

Bare NVRTC is given the plainest CUDA C++ that does the same. Each compile has a number of its own
in it, so that no cache holds it.
"""

import importlib.util
import itertools
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import bare
import cukiln
from harness import Contender, Row, Sampler, Target, race

ROUNDS = 3
MOST_GROWTH = 12
_numbers = itertools.count(1)


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def _check(found: float, expected: float) -> None:
    if found != expected:
        raise AssertionError(f"{found} is not {expected}")


def _kernels(count: int, number: int) -> str:
    return "".join(
        f"__global__ void k{i}(int* x) {{ *x = {number} + {i}; }}\n" for i in range(count)
    )


def _check_last(module: cukiln.Module, count: int, number: int) -> None:
    x = np.zeros(1, np.int32)
    module[f"k{count - 1}"][1, 1](x)
    _check(x[0], number + count - 1)


def _compile(count: int, number: int | None = None) -> float:
    number = next(_numbers) if number is None else number
    seconds, module = _timed(partial(cukiln.compile, _kernels(count, number)))
    _check_last(module, count, number)
    return seconds


def _look_up(count: int) -> float:
    module, x = cukiln.compile(_kernels(count, 0)), cukiln.zeros(1, np.int32)

    def launch_each() -> None:
        for i in range(count):
            module[f"k{i}"][1, 1](x)

    seconds, _ = _timed(launch_each)
    _check(x.numpy()[0], count - 1)
    return seconds


def _sum(count: int, number: int) -> str:
    """In Python and in C++. It is `_total` where `v` is 1."""
    return " + ".join([str(number), *(f"v * {i}" for i in range(count))])


def _total(count: int, number: int) -> int:
    return number + count * (count - 1) // 2


def _fused(count: int) -> float:
    number, v = next(_numbers), cukiln.asarray(np.ones(1, np.float32))

    def function(v: Any) -> Any:
        return sum((v * i for i in range(count)), number)

    function.__name__ = f"sum_{number}"  # Its numbers are arguments of the kernel.
    seconds, result = _timed(lambda: cukiln.fuse(function)(v).numpy())
    _check(result[0], _total(count, number))
    return seconds


def _operator(count: int) -> float:
    number, v = next(_numbers), cukiln.asarray(np.ones(1, np.float32))
    seconds, result = _timed(
        lambda: cukiln.Op.elementwise("f", _sum(count, number), inputs=["v"])(v)
    )
    _check(result.numpy()[0], _total(count, number))
    return seconds


def _terms(count: int, number: int) -> list[str]:
    return [f"y[i] = {_sum(count, number)}"]


def _lines(count: int, number: int) -> list[str]:
    return [f"y[i + {j}] = x[i + {j}] * {number + j}" for j in range(count)]


def _python(statements: Callable[[int, int], list[str]], count: int) -> float:
    number = next(_numbers)
    lines = ["def k(x, y):", "i = cuda.grid(1)", "v = x[i]", *statements(count, number)]
    x, y = np.ones(count, np.float32), np.zeros(count, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.py")
        path.write_text("from cukiln import cuda\n@cuda.jit\n" + "\n    ".join(lines) + "\n")
        spec = importlib.util.spec_from_file_location("kernel", path)
        assert spec is not None
        assert spec.loader is not None
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        seconds, _ = _timed(lambda: module.k[1, 1](x, y))
    _check(
        float(y.sum()),
        _total(count, number) if statements is _terms else _total(count, count * number),
    )
    return seconds


def _plain(statements: Callable[[int, int], list[str]], count: int, number: int) -> str:
    body = ";\n".join(["int i = threadIdx.x", "float v = x[i]", *statements(count, number)])
    return f"__global__ void k(const float* x, float* y) {{ {body}; }}"


def _ptx(count: int) -> float:
    steps = "".join(f"add.u32 %r{i + 1}, %r{i}, 1;\n" for i in range(count))
    text = f""".version 8.0\n.target sm_80\n.address_size 64
        .visible .entry k(.param .u64 x) {{
        .reg .u64 %p; .reg .u32 %r<{count + 1}>;
        ld.param.u64 %p, [x]; ld.global.u32 %r0, [%p];
        {steps} st.global.u32 [%p], %r{count}; }}"""
    x = np.zeros(1, np.uint32)
    with cukiln.device("cpu"):
        seconds, _ = _timed(lambda: cukiln.load(text)["k"][1, 1](x))
    _check(x[0], count)
    return seconds


@dataclass
class _Work:
    title: str
    small: int
    seconds: Callable[[int], float]
    source_for_nvrtc: Callable[[int, int], str] | None = None


WORK = {
    "module": _Work("Compiling a module of N kernels", 100, _compile, _kernels),
    "cache": _Work("A module of N kernels from the cache", 100, partial(_compile, number=0)),
    "lookup": _Work("Finding and first launching each of N kernels", 100, _look_up),
    "fuse": _Work("The first call of a fused sum of N terms", 50, _fused),
    "operator": _Work(
        "The first call of an operator of N terms", 50, _operator, partial(_plain, _terms)
    ),
    "python-terms": _Work(
        "The first call of a Python kernel of N terms",
        50,
        partial(_python, _terms),
        partial(_plain, _terms),
    ),
    "python-lines": _Work(
        "The first call of a Python kernel of N lines",
        50,
        partial(_python, _lines),
        partial(_plain, _lines),
    ),
    "ptx": _Work("Loading and running N instructions of PTX on the CPU device", 20_000, _ptx),
}


def _ours(work: _Work, size: int) -> Sampler:
    work.seconds(size)
    return partial(work.seconds, size)


def _bare(source: Callable[[int, int], str], size: int) -> Sampler:
    bare.open_nvrtc()
    return lambda: _timed(partial(bare.compile_source, source(size, next(_numbers))))[0]


def measure(name: str) -> Row:
    work = WORK[name]
    sizes = work.small, 10 * work.small
    contenders: dict[str, Contender] = {f"cukiln, {n}": partial(_ours, work, n) for n in sizes}
    if work.source_for_nvrtc is not None:
        contenders |= {f"bare NVRTC, {n}": partial(_bare, work.source_for_nvrtc, n) for n in sizes}
    results = race(contenders, ROUNDS)
    small = results.median(f"cukiln, {sizes[0]}")
    rule = f"within {MOST_GROWTH} times the smaller"
    target = Target(f"cukiln, {sizes[1]}", rule, small and MOST_GROWTH * small)
    return Row(f"{work.title}, in processor time", "ms", results, small, [target])
