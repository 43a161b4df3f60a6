"""Two kernels of kernels.cu, in Numba's spelling."""

import importlib
from typing import Any

cuda: Any = importlib.import_module("numba.cuda")  # Optional, so mypy must not look for it.


@cuda.jit  # type: ignore
def mandelbrot(steps: Any, width: int, height: int, most_steps: int) -> None:
    column, row = cuda.grid(2)
    if column >= width or row >= height:
        return
    cx = -2.0 + column * (3.0 / width)
    cy = -1.0 + row * (2.0 / height)
    x = y = 0.0
    step = 0
    while step < most_steps and x * x + y * y <= 4:
        x, y = x * x - y * y + cx, 2 * x * y + cy
        step += 1
    steps[row, column] = step


@cuda.jit  # type: ignore
def saxpy(a: float, x: Any, y: Any, n: int) -> None:
    i = cuda.grid(1)
    if i < n:
        y[i] += a * x[i]
