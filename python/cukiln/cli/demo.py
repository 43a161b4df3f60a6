"""Draw the Mandelbrot set with a CUDA kernel, and check it against NumPy."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import cukiln
from cukiln.cli._png import encode_png

_WIDTH, _HEIGHT, _MOST_STEPS = 1536, 1024, 255
_LEFT, _TOP, _PIXEL = -2.25, -1.125, 9 / 4096
_SAMPLES = 4096


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("mandelbrot.png"),
        metavar="FILE",
        help="the picture to write (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    device = cukiln.device()
    print(f"Device    {device.id} ({device.name})")
    steps = cukiln.empty((_HEIGHT, _WIDTH), np.uint8)

    started = time.perf_counter()
    # Without fused multiply-adds the kernel rounds as NumPy does, so the check can be exact.
    module = cukiln.compile_file(Path(__file__).with_name("mandelbrot.cu"), options=["-fmad=false"])
    draw = module["mandelbrot"].over((_WIDTH, _HEIGHT))
    compiled = time.perf_counter()
    draw(steps, _WIDTH, _HEIGHT, _LEFT, _TOP, _PIXEL, _MOST_STEPS)
    cukiln.synchronize()
    finished = time.perf_counter()
    print(f"Compile   {1000 * (compiled - started):.1f} ms")
    print(f"Run       {1000 * (finished - compiled):.2f} ms for {_WIDTH} x {_HEIGHT} pixels")

    picture = steps.numpy()
    rows, columns = np.random.default_rng(0).integers([[_HEIGHT], [_WIDTH]], size=(2, _SAMPLES))
    wrong = np.count_nonzero(picture[rows, columns] != _steps_in_numpy(rows, columns))
    print(f"Check     {_SAMPLES - wrong} of {_SAMPLES} sampled pixels equal NumPy's")

    arguments.output.write_bytes(encode_png(picture, _palette()))
    print(f"Picture   {arguments.output}")
    if wrong:
        print("cukiln: the kernel's result is wrong", file=sys.stderr)
    return 1 if wrong else 0


def _steps_in_numpy(rows: NDArray[np.int64], columns: NDArray[np.int64]) -> NDArray[np.int64]:
    cx = (_LEFT + columns * _PIXEL).astype(np.float32)
    cy = (_TOP + rows * _PIXEL).astype(np.float32)
    x, y = np.zeros_like(cx), np.zeros_like(cy)
    steps = np.zeros_like(rows)
    for _ in range(_MOST_STEPS):
        inside = x * x + y * y <= 4
        x, y = np.where(inside, x * x - y * y + cx, x), np.where(inside, 2 * x * y + cy, y)
        steps += inside
    return steps


def _palette() -> NDArray[np.uint8]:
    """From dark red through orange to white, and black inside the set."""
    heat = np.sqrt(np.arange(_MOST_STEPS + 1) / 64)[:, np.newaxis]
    colours: NDArray[np.uint8] = (255 * np.clip(heat * 1.8 - [0.1, 0.6, 1.1], 0, 1)).astype(
        np.uint8
    )
    colours[_MOST_STEPS] = 0
    return colours
