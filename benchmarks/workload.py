"""The small kernel that every contender compiles and launches: c = a + scale * b."""

import random
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]

NAME = "add_scaled"
GRID, BLOCK, COUNT = 2, 256, 400

_unused_scales = random.sample(range(2, 1 << 20), 10_000)


def new_scale() -> int:
    """A constant that makes the kernel one that no compiler or cache has seen."""
    return _unused_scales.pop()


def source(scale: int) -> str:
    return f"""
extern "C" __global__ void {NAME}(const float* a, const float* b, float* c, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + {scale}.0f * b[i];
}}"""


def new_arrays() -> tuple[Floats, Floats, Floats]:
    """Random inputs, and an output that fails the check wherever it is left unwritten."""
    generator = np.random.default_rng()
    a, b = (generator.random(COUNT, dtype=np.float32) for _ in range(2))
    return a, b, np.full(COUNT, np.nan, np.float32)


def check(scale: int, a: Floats, b: Floats, c: Floats) -> None:
    if not np.allclose(c, a + scale * b.astype(np.float64), rtol=3e-7, atol=0):
        raise AssertionError("the kernel's result is wrong")
