"""Python kernels travel with their source text and with what they read from outside."""

import copy
import pickle
import shutil
import sys
import threading
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

import cukiln
from cukiln import cuda, float32, int64

SETTINGS = """
SCALE = 1
def helper(x):
    return x * SCALE
"""

PROJECT = """
import enum, math, operator
from collections import namedtuple
from pathlib import Path
from math import sqrt
import numpy as np
import pickled_settings as settings
from cukiln import cuda, float32
from cukiln.cuda import atomic, threadIdx
from cukiln.cuda.random import xoroshiro128p_dtype

PASSWORD = "no kernel's business"
TABLE = np.asfortranarray([[1.0, 2], [3, 4]])
RECORD = np.array([(1, 2.5)], [("a", "i4"), ("b", "f8")])[0]
Pair = namedtuple("Pair", "left right", defaults=[8])
PAIR, add, tx = Pair(np.float32(0.5), 2j), atomic.add, threadIdx.x
class Colour(enum.IntEnum):
    RED = 3
class Config:
    def __init__(self):
        self.depth, self.me = 6, self
config = Config()
inc, dec = (lambda x: x + 1), (lambda x: x - 1)
cube = cuda.declare_device("cube", float32(float32), link=Path(__file__).with_name("cube.cu"))

@cuda.jit("int64(int64)", device=True)
def is_even(n):
    return 1 if n == 0 else is_odd(n - 1)

@cuda.jit("int64(int64)", device=True)
def is_odd(n):
    return 0 if n == 0 else is_even(n - 1)

def shifted(x, by=10, *, times=2):
    return (x + by) * times
shifted.note = 11

def make(offset):
    @cuda.jit
    def kernel(out):
        alias = config
        out[0] = offset + tx
        out[1] = settings.helper(2) + settings.SCALE
        out[2] = TABLE[0, 1] + RECORD.b
        out[3] = PAIR.left + PAIR.right.imag + Pair(1).right
        out[4] = Colour.RED + Colour.RED.value + alias.me.depth
        out[5] = inc(10) * dec(10)
        out[6] = is_even(7) + 2 * is_odd(7)
        out[7] = shifted(1) + shifted.note
        out[8] = sqrt(16.0) + math.floor(np.pi) + operator.neg(1) + float32(0.25)
        out[9] = cube(3)
        add(out, 10, xoroshiro128p_dtype.itemsize)
    return kernel
"""


def run(kernel, size=1, *more):
    kernel[1, 1](out := np.zeros(size), *more)
    return out.tolist()


def test_a_project_runs_where_none_of_its_files_are(elsewhere, dumps, tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    (folder / "pickled_settings.py").write_text(SETTINGS)
    (folder / "pickled_project.py").write_text(PROJECT)
    (folder / "cube.h").write_text("#define CUBE(x) x * x * x")
    (folder / "cube.cu").write_text(
        '#include "cube.h"\n'
        'extern "C" __device__ int cube(float* y, float x) { *y = CUBE(x); return 0; }'
    )
    monkeypatch.syspath_prepend(folder)
    project = import_module("pickled_project")
    del sys.modules["pickled_project"], sys.modules["pickled_settings"]
    project.settings.SCALE = 5
    sent = dumps(project.make(40))
    shutil.rmtree(folder)
    assert elsewhere(run, sent, 11) == [40, 15, 4.5, 10.5, 12, 99, 2, 33, 6.25, 27, 16]
    assert b"business" not in sent


def test_a_kernel_of_main_and_one_of_a_notebook(python, elsewhere, tmp_path):
    pytest.importorskip("IPython")
    cell = "@cuda.jit\ndef in_cell(out):\n    out[0] = N + 1"
    made = python(f"""
        import pickle, pathlib
        from cukiln import cuda
        from IPython import InteractiveShell
        N = 3
        @cuda.jit
        def in_main(out):
            out[0] = N
        shell = InteractiveShell.instance(ipython_dir={str(tmp_path)!r})
        shell.run_cell("from cukiln import cuda; N = 7")
        shell.run_cell({cell!r})
        for name, kernel in [("main", in_main), ("cell", shell.user_ns["in_cell"])]:
            pathlib.Path({str(tmp_path)!r}, name).write_bytes(pickle.dumps(kernel))
    """)
    assert made.returncode == 0, made.stderr
    sent = [(tmp_path / name).read_bytes() for name in ("main", "cell")]
    assert [elsewhere(run, each) for each in sent] == [[3], [8]]


def run_and_identify(kernel):
    return run(kernel), id(kernel), len(kernel.signatures)


def test_it_is_compiled_once_until_what_it_reads_changes(elsewhere):
    settings = SimpleNamespace(value=1)

    @cuda.jit
    def kernel(out):
        out[0] = settings.value

    first, again = (elsewhere(run_and_identify, pickle.dumps(kernel)) for _ in range(2))
    assert (first[0], again) == ([1], first)
    early = pickle.dumps(kernel)
    settings.value = 2
    assert [elsewhere(run, each) for each in (pickle.dumps(kernel), early)] == [[2], [1]]
    assert run(pickle.loads(early)) == [1]
    assert copy.copy(kernel) is copy.deepcopy(kernel) is kernel


def test_dask_knows_a_kernel_by_what_it_does():
    tokenize = pytest.importorskip("dask.tokenize").tokenize

    def make(value):
        @cuda.jit
        def kernel(out):
            out[0] = value

        return kernel

    tokens = [tokenize(make(value), ensure_deterministic=True) for value in (1, 1, 1.0, True, 2)]
    assert (tokens[0], len(set(tokens))) == (tokens[1], 4)


def test_equal_kernels_do_not_share_linked_variables(elsewhere):
    source = '__device__ long long n; extern "C" __device__ long long next() { return ++n; }'
    count = cuda.declare_device("next", int64(), link=cuda.CUSource(source), abi="c")

    def store(out):
        out[0] = count()

    one, other = cuda.jit(store), cuda.jit(store)
    assert [elsewhere(run, pickle.dumps(each)) for each in (one, one, other)] == [[1], [2], [1]]


def test_signatures_and_options():
    @cuda.jit("void(float64[:], float32)", launch_bounds=32, fastmath=True)
    def kernel(out, x):
        out[0] = x

    back = pickle.loads(pickle.dumps(kernel))
    assert (back.signatures, back._options) == ([], kernel._options)
    assert run(back, 1, 0.1) == [np.float32(0.1)]
    assert back.inspect_source() == kernel.inspect_source()
    with pytest.raises(cukiln.ArgumentError, match="declared to take"):
        back[1, 1](np.zeros(1, np.int8), 1)


def test_types():
    record = cuda.types.from_dtype(np.dtype([("a", "i2")]))
    types = cuda.types
    for kind in (
        float32,
        types.void(float32[::1, :], record[:], types.UniTuple(int64, 2)),
        types.CPointer(types.bfloat16),
    ):
        sent = pickle.dumps(kind)
        assert (pickle.loads(sent), b"_compiler" in sent) == (kind, False)


@cuda.jit
def apply(out, function):
    out[0] = function(5)


def run_both(parts):
    launcher, function, total = parts
    launcher(out := np.zeros(1), function)
    with pytest.raises(cukiln.ArgumentError, match="device function"):
        function()
    return out[0], total(np.arange(5))


def test_launchers_device_functions_and_reductions(elsewhere, dumps):
    @cuda.jit(device=True)
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    total = cuda.reduce(lambda a, b: a + b)
    for launcher in (apply[1, 1], apply.forall(1)):
        assert elsewhere(run_both, dumps([launcher, factorial, total])) == (120, 10)


def test_a_fault_comes_back_with_both_its_classes(elsewhere):
    class TooColdError(ValueError):
        pass

    @cuda.jit(debug=True)
    def kernel(out, i):
        if i < 0:
            raise TooColdError("brr")
        out[i] = 1

    with pytest.raises(IndexError, match=r"out\[i\] = 1") as caught:
        elsewhere(run, pickle.dumps(kernel), 1, 5)
    assert isinstance(caught.value, cukiln.KernelFault)
    with pytest.raises(ValueError, match="TooColdError: brr") as caught:
        elsewhere(run, pickle.dumps(kernel), 1, -1)
    assert isinstance(caught.value, cukiln.KernelFault)


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: [1], "cannot read a list"),
        (lambda: cukiln.zeros(1), "must be passed to the kernel"),
        (threading.Lock, "lock"),
    ],
)
def test_what_a_kernel_cannot_read_is_refused_there_as_here(make, complaint):
    value = make()

    @cuda.jit
    def kernel(out):
        out[0] = value

    for each in (kernel, pickle.loads(pickle.dumps(kernel))):
        with pytest.raises(cukiln.CompileError, match=f"(?s){complaint}.*out.0. = value"):
            run(each)


def test_a_function_with_no_source_is_refused():
    scope = {}
    exec("def typed(x): return x", scope)
    typed = scope["typed"]

    @cuda.jit
    def kernel(out):
        out[0] = typed(1)

    with pytest.raises(pickle.PicklingError, match="source of typed is not available"):
        pickle.dumps(kernel)
