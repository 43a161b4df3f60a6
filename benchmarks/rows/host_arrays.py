"""Time for a launch on three small NumPy arrays, until the result is back in one of them."""

from collections.abc import Callable

import numpy as np

import libraries
import workload
from harness import Row, Sampler, race, seconds_for
from workload import BLOCK, COUNT, GRID, Floats

ROUNDS, LAUNCHES = 31, 100


def _sampler(scale: int, launch: Callable[[Floats, Floats, Floats], None]) -> Sampler:
    a, b, c = workload.new_arrays()
    launch(a, b, c)
    workload.check(scale, a, b, c)

    def burst() -> None:
        for _ in range(LAUNCHES):
            launch(a, b, c)

    return lambda: seconds_for(burst) / LAUNCHES


def _cukiln() -> Sampler:
    scale = workload.new_scale()
    kernel = libraries.Cukiln().compile(scale)
    return _sampler(scale, lambda a, b, c: kernel[GRID, BLOCK](a, b, c, COUNT))


def _pycuda() -> Sampler:
    scale, pycuda = workload.new_scale(), libraries.PyCuda()
    kernel, driver, n = pycuda.compile(scale), pycuda.driver, np.int32(COUNT)

    def launch(a: Floats, b: Floats, c: Floats) -> None:
        kernel(driver.In(a), driver.In(b), driver.Out(c), n, grid=(GRID, 1), block=(BLOCK, 1, 1))

    return _sampler(scale, launch)


def measure() -> Row:
    results = race({"cukiln": _cukiln, "PyCUDA": _pycuda}, ROUNDS)
    title = f"Launch with three {COUNT}-float NumPy arrays ({ROUNDS} bursts of {LAUNCHES})"
    return Row(title, "us", results, reference=results.median("PyCUDA"))
