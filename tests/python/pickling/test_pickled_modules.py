"""Modules, their kernels and the other holders of C++ travel to another process."""

import copy
import gc
import os
import pickle
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cukiln
from cukiln._pickles.sharing import MOST_KEPT
from operator_cases import make_histogram

from .samples import IMAGE

SOURCE = """
__device__ int total = 100;
__global__ void add(int* out) { *out = total += STEP; }
__global__ void pick(int* out) { *out = 1; }
__global__ void pick(int* out, float) { *out = 2; }
namespace { __global__ void hidden(int* out) { *out = 3; } }
template <int N> __global__ void times(int* out) { *out = total * N; }
"""


def counter():
    return cukiln.compile(SOURCE, options=["-DSTEP=5"])


def result(kernel, *more):
    kernel[1, 1](out := np.zeros(1, np.int32), *more)
    return int(out[0])


def results(module, *names):
    return [result(module[name]) for name in names]


def look_at(module):
    names = [kernel.name for kernel in module.kernels]
    return names, module.templates, module.log, int(module.variable("total").numpy())


def test_a_module_arrives_with_its_variables_as_the_source_has_them(elsewhere, dumps):
    module = counter()
    assert result(module["add"]) == 105
    sent = dumps(module)
    assert elsewhere(look_at, sent) == (["add", "pick", "pick", "hidden"], ["times"], "", 100)
    assert elsewhere(results, sent, "add", "add", "times<2>") == [105, 110, 220]
    assert result(module["add"]) == 110


def test_kernels_that_travel_apart_share_their_module_and_no_other(elsewhere, dumps):
    one, other = counter(), counter()
    kernels = [one["add"], one["add"], other["add"], one["times<2>"], other["times<2>"]]
    assert [elsewhere(result, dumps(kernel)) for kernel in kernels] == [105, 110, 105, 220, 210]


def describe_and_run(kernels):
    return [(each.signature, result(each, *more)) for each, more in kernels]


def test_overloads_and_hidden_kernels(elsewhere):
    module = counter()
    kernels = [(module["pick(int*)"], []), (module["pick(int*, float)"], [0.5])]
    assert elsewhere(describe_and_run, pickle.dumps([*kernels, (module["hidden"], [])])) == [
        ("pick(int* out)", 1),
        ("pick(int* out, float)", 2),
        ("hidden(int* out)", 3),
    ]


@pytest.mark.parametrize("name", ["add", "times<2>"])
def test_arguments_are_still_checked_and_the_error_comes_back(elsewhere, name):
    with pytest.raises(cukiln.ArgumentError, match=r"int\* out"):
        elsewhere(result, pickle.dumps(counter()[name]), "one too many")


def launch_from_threads(kernel):
    with ThreadPoolExecutor(4) as pool:
        return list(
            pool.map(lambda each: result(kernel["times<2>" if each % 2 else "hidden"]), range(8))
        )


def test_threads_may_race_to_be_first(elsewhere):
    assert elsewhere(launch_from_threads, pickle.dumps(counter())) == [3, 200] * 4


def test_files_go_as_they_were_when_it_was_compiled(elsewhere, tmp_path):
    (folder := tmp_path / "project" / "more").mkdir(parents=True)
    (folder / "b.h").write_text("#pragma once\n#define B 20\n")
    (folder.parent / "a.h").write_text('#include <b.h>\n#include "c.h"\n#define A 1\n')
    (folder.parent / "first.h").write_text("#define FIRST 4000\n")
    (main := folder.parent / "main.cu").write_text(
        '#include "a.h"\ntemplate <int N> __global__ void k(int* x) { *x = N + A + B + C + FIRST; }'
    )
    options = ["-include", str(folder.parent / "first.h")]
    headers = {"c.h": "#define C 300"}
    module = cukiln.compile_file(main, include_dirs=[folder], headers=headers, options=options)
    (folder / "b.h").write_text("#define B 90\n")
    sent = pickle.dumps(module)
    shutil.rmtree(folder.parent)
    assert elsewhere(results, sent, "k<50000>") == [54321]


def test_linked_and_loaded_modules(elsewhere, tmp_path):
    (ptx := tmp_path / "seven.ptx").write_text(IMAGE)
    (callee := tmp_path / "callee.cu").write_text("__device__ int f() { return VALUE; }")
    caller = "__device__ int f();\n__global__ void k(int* out) { *out = f(); }"
    linked = pickle.dumps(cukiln.link(caller, callee, ptx, options=["-DVALUE=6"]))
    loaded = pickle.dumps(cukiln.load(ptx)["seven"])
    ptx.unlink()
    callee.unlink()
    assert elsewhere(results, linked, "k", "seven") == [6, 7]
    assert elsewhere(result, loaded) == 7


def test_headers_that_only_the_compiler_finds_are_refused(elsewhere, tmp_path):
    source = '#define H "h.h"\n#include H\n__global__ void k(int* out) { *out = N; }'
    (tmp_path / "h.h").write_text("#define N 8")
    with pytest.raises(cukiln.ArgumentError, match="#include of a macro"):
        pickle.dumps(cukiln.compile(source, include_dirs=[tmp_path]))
    as_text = cukiln.compile(source, headers={"h.h": "#define N 9"})
    assert elsewhere(results, pickle.dumps(as_text), "k") == [9]


def result_on(kernel, device):
    with cukiln.device(device):
        return result(kernel)


def test_it_is_compiled_for_the_device_that_receives_it(elsewhere):
    source = """__global__ void k(int* out) {
        #ifdef __CUKILN_CPU__
        *out = -1;
        #else
        *out = __CUDA_ARCH__;
        #endif
    }"""
    major, minor = (here := cukiln.device()).compute_capability
    with cukiln.device("cpu"):
        made_on_cpu = pickle.dumps(cukiln.compile(source)["k"])
    assert elsewhere(result_on, made_on_cpu, here.id) == (
        100 * major + 10 * minor if here.is_gpu else -1
    )
    assert elsewhere(result_on, pickle.dumps(cukiln.compile(source)["k"]), "cpu:1") == -1


def test_where_it_came_from_it_is_itself():
    module = counter()
    kernel = module["add"]
    assert (
        pickle.loads(pickle.dumps(module)) is copy.copy(module) is copy.deepcopy(module) is module
    )
    assert copy.copy(kernel) is copy.deepcopy(kernel) is kernel
    assert [result(each) for each in (kernel, pickle.loads(pickle.dumps(kernel)))] == [105, 110]


def test_only_so_many_arrivals_are_kept():
    def arrive():
        return weakref.ref(pickle.loads(pickle.dumps(cukiln.load(IMAGE))))

    first = arrive()
    later = [arrive() for _ in range(MOST_KEPT - 1)]
    gc.collect()
    assert first() is not None
    arrive()
    assert (first(), all(each() for each in later)) == (None, True)


def call_launcher(launcher):
    launcher(out := np.zeros(4, np.int32))
    return out.tolist()


def test_launchers(elsewhere, dumps):
    source = """__global__ void k(int* out) {
        asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(out[0]));
        out[1] = gridDim.x, out[2] = gridDim.y, out[3] = blockDim.z;
    }"""
    kernel = cukiln.compile(source)["k"]
    assert elsewhere(call_launcher, dumps(kernel[(2, 3), (1, 1, 4), 0, 64])) == [64, 2, 3, 4]
    too_large = dumps(kernel.cooperative[10**6, 1])
    with pytest.raises(cukiln.LaunchError, match="cooperative"):
        elsewhere(call_launcher, too_large)
    with pytest.raises(cukiln.ArgumentError, match="names a stream"):
        dumps(kernel[1, 1, cukiln.Stream()])


@cukiln.fuse
def leaky(x):
    return cukiln.where(x > 0, x, 0.5 * x)


def use_generators(generators):
    x = cukiln.asarray(np.float32([-2, 1, 4]))
    triple, highest, product, fused = generators
    outputs = triple(x), highest(x), product.exclusive(x), fused(x)
    return [each.numpy().tolist() for each in outputs], list(map(id, generators))


def test_generated_kernels(elsewhere, dumps):
    generators = [
        cukiln.Elementwise("float x, float& y", "y = K * x", options=["-DK=3"]),
        cukiln.Reduction("float x", "f(x)", "float", "max(a, b)", "0", preamble="#define f(x) -x"),
        cukiln.Scan("float", "a * b", "1"),
        leaky,
    ]
    first, again = (elsewhere(use_generators, dumps(generators)) for _ in range(2))
    assert first[0] == [[-6, 3, 12], 2, [1, -2, -2], [-1, 1, 4]]
    assert again == first
    assert all(copy.deepcopy(each) is each for each in generators)


def test_a_local_fused_function_goes_with_cloudpickle(elsewhere):
    sent = pytest.importorskip("cloudpickle").dumps(cukiln.fuse(lambda x: x + x))
    assert elsewhere(apply, sent, np.arange(3)) == [0, 2, 4]


def apply(function, values):
    return function(cukiln.asarray(values)).numpy().tolist()


def count_ids(op):
    totals, _ = op(np.int32([1, 1, 0]), np.float32([1, 2, 4]), bins=3)
    return totals.tolist(), id(op)


def test_an_operator_is_read_once(elsewhere, dumps):
    op = make_histogram()
    first, again = (elsewhere(count_ids, dumps(op)) for _ in range(2))
    assert (first[0], again) == ([4, 3, 0], first)


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (cukiln.Stream, "Stream belongs to this process.*Make one"),
        (lambda: cukiln.cuda.stream(), "Stream belongs to this process"),
        (cukiln.Event, "Event belongs to this process.*Make one"),
        (cukiln.graph, "Graph belongs to this process.*records it"),
        (cukiln.device, "Send its id"),
        (lambda: cukiln.Pointer(os.getpid()), "Send an Array"),
        (lambda: cukiln.random.Generator(1), "Send a seed"),
    ],
)
def test_what_belongs_to_a_process_says_so(make, advice, dumps):
    for attempt in (dumps, copy.deepcopy):
        with pytest.raises(TypeError, match=advice):
            attempt(make())


@pytest.mark.parametrize("kind", [cukiln.Error, *cukiln.Error.__subclasses__()[:6]])
def test_errors(kind):
    back = pickle.loads(pickle.dumps(kind("why")))
    assert (type(back), back.args) == (kind, ("why",))
