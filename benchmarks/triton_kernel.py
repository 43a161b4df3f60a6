# mypy: ignore-errors
"""Triton reads a kernel from its file, and gives annotations a meaning of its own."""

import triton
import triton.language as tl


@triton.jit
def add_scaled(a, b, c, n, SCALE: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    tl.store(c + i, tl.load(a + i, mask=inside) + SCALE * tl.load(b + i, mask=inside), mask=inside)
