"""What CUKILN_CHECK=1 counts as ordering in shared memory."""

import numpy as np
import pytest

import cukiln
from differential.programs import PROGRAMS

PRELUDE = """
#include <cuda_awbarrier_primitives.h>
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


def run_program(number):
    return PROGRAMS[number].run()


@pytest.mark.parametrize("number", range(len(PROGRAMS)), ids=[each.kernel for each in PROGRAMS])
def test_correct_programs_give_the_same_under_the_checks(cpu_process, number):
    checked, plain = (cpu_process(run_program, number, checked=flag) for flag in (True, False))
    for ours, theirs in zip(checked, plain, strict=True):
        allowed = 2 * PROGRAMS[number].tolerance * np.abs(theirs).max()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=allowed)
