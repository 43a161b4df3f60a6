"""Each workload has its inputs, the shape of its launch, and a check against NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Workload:
    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: list[Any]
    output: int
    """Which argument holds the result."""
    is_right: Callable[[NDArray[Any]], bool]
    """Judges the result of the first run."""


def mandelbrot(width: int, height: int, most_steps: int = 255) -> Workload:
    def is_right(steps: NDArray[Any]) -> bool:
        rows, columns = np.mgrid[0:height:3, 0:width:3]
        c = (-2 + columns * 3 / width) + 1j * (-1 + rows * 2 / height)
        z, expected = np.zeros_like(c), np.zeros(c.shape, int)
        for _ in range(most_steps):
            inside = abs(z) <= 2
            z = np.where(inside, z * z + c, z)
            expected += inside
        # Near the boundary, one rounding changes the count.
        return bool(np.mean(steps[::3, ::3] == expected) > 0.99)

    arguments = [np.zeros((height, width), np.int32), width, height, most_steps]
    return Workload("mandelbrot", (width // 16, height // 16), (16, 16), arguments, 0, is_right)


def saxpy(n: int) -> Workload:
    x, y = np.random.default_rng(0).random((2, n), np.float32)
    expected = y + 2 * x
    return Workload(
        "saxpy", (n // 256,), (256,), [2.0, x, y, n], 2, lambda y: np.array_equal(y, expected)
    )


def product(n: int, tile: int) -> Workload:
    a, b = np.random.default_rng(0).integers(-9, 9, (2, n, n)).astype(np.float32)
    expected = a.astype(int) @ b.astype(int)
    tiles = -(-n // tile)
    arguments = [a, b, np.zeros_like(a), n]
    return Workload(
        f"product<{tile}>",
        (tiles, tiles),
        (tile, tile),
        arguments,
        2,
        lambda c: np.array_equal(c, expected),
    )


def count_blocks(blocks: int) -> Workload:
    count = np.zeros(1, np.int32)
    return Workload("count_blocks", (blocks,), (256,), [count], 0, lambda n: bool(n == blocks))
