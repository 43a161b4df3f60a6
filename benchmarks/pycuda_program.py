"""A program written for PyCUDA. The benchmark runs this one text on PyCUDA and on cukiln."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pycuda import autoprimaryctx, compiler, driver  # type: ignore[import-not-found]  # noqa: F401

import workload
from workload import BLOCK, COUNT, GRID, NAME

ARRAY_SETS, LAPS = 8, 25

Burst = Callable[[], None]


def compile_kernel(scale: int) -> Any:
    return compiler.SourceModule(workload.source(scale)).get_function(NAME)


def direct_calls(kernel: Any, calls: list[list[Any]]) -> Burst:
    grid, block, n = (GRID, 1), (BLOCK, 1, 1), np.int32(COUNT)

    def burst() -> None:
        for a, b, c in calls:
            kernel(a, b, c, n, block=block, grid=grid)

    return burst


def prepared_calls(kernel: Any, calls: list[list[Any]]) -> Burst:
    kernel.prepare("PPPi")
    grid, block, n = (GRID, 1), (BLOCK, 1, 1), COUNT

    def burst() -> None:
        for a, b, c in calls:
            kernel.prepared_call(grid, block, a, b, c, n)

    return burst


def _checked(make_burst: Callable[..., Burst], upload: Callable[..., Any]) -> Burst:
    scale = workload.new_scale()
    on_host = [workload.new_arrays() for _ in range(ARRAY_SETS)]
    on_device = [list(map(upload, arrays)) for arrays in on_host]
    burst = make_burst(compile_kernel(scale), on_device * LAPS)
    burst()
    for (a, b, c), (_, _, result) in zip(on_host, on_device, strict=True):
        driver.memcpy_dtoh(c, getattr(result, "gpudata", result))
        workload.check(scale, a, b, c)
    return burst


def call_on_allocations() -> Burst:
    return _checked(direct_calls, driver.to_device)


def call_on_gpu_arrays() -> Burst:
    from pycuda import gpuarray

    return _checked(direct_calls, gpuarray.to_gpu)


def call_prepared() -> Burst:
    return _checked(prepared_calls, driver.to_device)


def round_trip() -> Callable[[], None]:
    scale, (a, b, c), n = workload.new_scale(), workload.new_arrays(), np.int32(COUNT)
    kernel = compile_kernel(scale)

    # With no other allocation alive, each of PyCUDA's calls would map and unmap a page.
    def launch(_held: object = driver.mem_alloc(1)) -> None:
        kernel(driver.In(a), driver.In(b), driver.Out(c), n, block=(BLOCK, 1, 1), grid=(GRID, 1))

    launch()
    workload.check(scale, a, b, c)
    return launch


def copies(count: int) -> tuple[Callable[[Any], None], Callable[[], Any]]:
    memory = driver.mem_alloc(4 * count)
    return (
        lambda host: driver.memcpy_htod(memory, host),
        lambda: driver.from_device(memory, count, np.float32),
    )
