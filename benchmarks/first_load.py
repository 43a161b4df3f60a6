"""Prints the seconds that this process takes to get its first kernel, and checks that kernel.

first_load.py SCALE                  through cukiln's disk cache
first_load.py SCALE CUBIN LIBBARE    from a cubin in memory, on the bare driver
"""

import sys
import time
from pathlib import Path

import bare
import cukiln
import libraries
import workload


def through_the_cache(scale: int) -> float:
    source = workload.source(scale)
    start = time.perf_counter()
    kernel = cukiln.compile(source)[workload.NAME]
    seconds = time.perf_counter() - start
    if bare.loaded_nvrtc():
        raise AssertionError("NVRTC was loaded, so this was no cache hit")
    libraries.Cukiln().checked_burst(kernel, scale)
    return seconds


def on_the_driver(scale: int, cubin: Path, library: Path) -> float:
    bare.library_path = library
    driver, image = libraries.BareDriver(as_extra=False), cubin.read_bytes()
    start = time.perf_counter()
    kernel = bare.load(image, workload.NAME)
    seconds = time.perf_counter() - start
    driver.checked_burst(kernel, scale)
    return seconds


if __name__ == "__main__":
    cukiln.synchronize()  # Brings the context up.
    scale, paths = int(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]]
    print(on_the_driver(scale, *paths) if paths else through_the_cache(scale))
