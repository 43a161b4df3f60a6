"""What CUKILN_CHECK=1 counts as ordering in shared memory."""

import numpy as np
import pytest

import cukiln
from differential.programs import PROGRAMS

PRELUDE = """
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>
struct Padded { char tag; double value; };
__device__ void named(int number) { asm volatile("bar.sync %0, 64;" :: "r"(number) : "memory"); }
"""

# Each is a racing kernel and its correct twin, for 128 threads: (before, wrong, right, after).
TWINS = {
    "lanes of a warp": ("s[t] = t;", "", "__syncwarp();", "y[t] = s[t ^ 1];"),
    "half a warp": (
        "s[t] = t;",
        "__syncwarp(t & 16 ? 0xFFFF0000 : 0xFFFF);",
        "__syncwarp();",
        "y[t] = s[t ^ 16];",
    ),
    "two warps": ("s[t] = t;", "__syncwarp();", "named(1 + t / 64);", "y[t] = s[t ^ 32];"),
    "a chain of barriers": (
        "s[t] = t; named(1 + t / 64);",
        "",
        "named(3 + t / 32 % 2);",
        "y[t] = s[t ^ 96];",
    ),
    "a reader in another warp": (
        "if (t == 0) s[0] = 1; __syncthreads(); y[t] = s[0];",
        "__syncwarp();",
        "__syncthreads();",
        "if (t == 127) s[0] = 2;",
    ),
    "different values": ("", "s[0] = t;", "s[0] = 7;", "y[t] = s[0];"),
    "a flag that only some set": (
        "s[t] = 0; __syncthreads(); if (t % 2) s[0] = 1;",
        "",
        "__syncthreads();",
        "y[t] = s[0];",
    ),
    "atomics and a plain read": (
        "s[t] = 0; __syncthreads(); atomicAdd(s + t % 4, 1);",
        "",
        "__syncthreads();",
        "y[t] = s[t];",
    ),
    "a lock": (
        "s[t] = 0; __syncthreads();",
        "",
        "while (atomicCAS(s, 0, 1)) {} __threadfence_block();",
        "s[1] += 1; __threadfence_block(); atomicExch(s, 0);",
    ),
    "a loop of compare-and-swap": (
        "s[t] = 0; __syncthreads(); int old = s[0], seen;",
        "s[0] = max(old, t);",
        "do { seen = old; old = atomicCAS(s, seen, max(seen, t)); } while (old != seen);",
        "",
    ),
    "the same value, across turns": (
        "",
        "s[0] = t / 32;",
        "s[0] = 7;",
        "for (int i = 0; i < 20000; ++i) y[t] += i; y[t] = s[0];",
    ),
    "a copy that is not waited for": (
        "s[t] = 0; __pipeline_memcpy_async(s + t, y + t, 4); __pipeline_commit();",
        "__syncthreads();",
        "__pipeline_wait_prior(0);",
        "y[t] = s[t];",
    ),
    "a copy over a tile that is still read": (
        "s[t] = t; __syncthreads(); int sum = s[127 - t];",
        "",
        "__syncthreads();",
        """__pipeline_memcpy_async(s + t, y + t, 4); __pipeline_commit();
        __syncthreads(); __pipeline_wait_prior(0); y[t] = sum;""",
    ),
    "an mbarrier": (
        """__shared__ __mbarrier_t b; if (t == 0) __mbarrier_init(&b, 128); __syncthreads();
        s[t] = t; auto token = __mbarrier_arrive(&b);""",
        "",
        "while (!__mbarrier_test_wait(&b, token)) {}",
        "y[t] = s[t ^ 1];",
    ),
}


def run(body):
    source = f"""{PRELUDE} __global__ void k(int* y) {{
        __shared__ int s[128]; const int t = threadIdx.x; {body} }}"""
    y = np.zeros(128, np.int32)
    cukiln.compile(source)["k"][2, 128](y)
    return y


@pytest.mark.parametrize("name", TWINS)
def test_only_the_wrong_twin_races(cpu_process, name):
    before, wrong, right, after = TWINS[name]
    cpu_process(run, before + right + after, checked=True)
    with pytest.raises(cukiln.KernelFault, match=r"racing .* of `s`"):
        cpu_process(run, before + wrong + after, checked=True)


def test_a_struct_is_copied_with_its_padding(cpu_process):
    body = """__shared__ Padded items[128];
        items[t].tag = 1; items[t].value = t; __syncthreads();
        Padded other = items[t ^ 1]; y[t] = other.value;"""
    assert (cpu_process(run, body, checked=True) == np.arange(128) ^ 1).all()


def test_a_swap_with_an_unwritten_element_is_no_copy_of_padding(cpu_process):
    body = """if (t < 127) s[t] = t; __syncthreads();
        if (t < 64) { int a = s[t]; s[t] = s[127 - t]; s[127 - t] = a; }"""
    with pytest.raises(cukiln.KernelFault, match=r"uninitialised .* byte 508 of `s`"):
        cpu_process(run, body, checked=True)


# These load what they never use, or update the word around a byte.
LIBRARIES = """
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
struct Less { __device__ bool operator()(int a, int b) const { return a < b; } };
struct Larger { __device__ int operator()(int a, int b) const { return max(a, b); } };

__global__ void sort(int* x) {
    using Sort = cub::BlockMergeSort<int, 64, 2>;
    __shared__ Sort::TempStorage room;
    int items[] = {x[2 * threadIdx.x], x[2 * threadIdx.x + 1]};
    Sort(room).Sort(items, Less());
    for (int i = 0; i < 2; ++i) x[2 * threadIdx.x + i] = items[i];
}
__global__ void scan(int* x) {
    using Scan = cub::BlockScan<int, 100>;
    __shared__ Scan::TempStorage room;
    Scan(room).InclusiveScan(x[threadIdx.x], x[threadIdx.x], Larger());
}
__device__ unsigned char totals[3];
__global__ void count(int* x) {
    __shared__ unsigned char counts[3];
    const int t = threadIdx.x;
    if (t < 3) counts[t] = totals[t] = 0;
    __syncthreads();
    cuda::atomic_ref<unsigned char, cuda::thread_scope_block>(counts[x[t] % 3]) += 1;
    cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(totals[x[t] % 3]) += 2;
    __syncthreads();
    if (t < 3) x[t] = counts[t] + totals[t];
}"""
X = np.random.default_rng(1).integers(0, 1000, 128, np.int32)


def run_library(name, threads):
    x = X.copy()
    cukiln.compile(LIBRARIES)[name][1, threads](x)
    return x


@pytest.mark.parametrize(
    ("name", "threads", "expected"),
    [
        ("sort", 64, np.sort(X)),
        ("scan", 100, np.maximum.accumulate(X[:100])),
        ("count", 128, 3 * np.bincount(X % 3)),
    ],
)
def test_the_toolkits_own_tricks_raise_nothing(cpu_process, name, threads, expected):
    x = cpu_process(run_library, name, threads, checked=True)
    assert (x[: len(expected)] == expected).all()


def run_program(number):
    return PROGRAMS[number].run()


@pytest.mark.parametrize("number", range(len(PROGRAMS)), ids=[each.kernel for each in PROGRAMS])
def test_correct_programs_give_the_same_under_the_checks(cpu_process, number):
    checked, plain = (cpu_process(run_program, number, checked=flag) for flag in (True, False))
    for ours, theirs in zip(checked, plain, strict=True):
        allowed = 2 * PROGRAMS[number].tolerance * np.abs(theirs).max()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=allowed)
