"""Prints one sample for the CPU device's rows, from a process that is held to some cores.

cpu_sample.py CONTENDER CORES LIBBARE WORKLOAD SIZE...
"""

import ctypes
import os
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cukiln
import libraries
from cpu import workloads
from cpu.workloads import Workload
from harness import seconds_for

Prepared = tuple[Callable[[], object], Callable[[], NDArray[Any]]]
"""One function runs the workload to its end, and the other fetches the result."""


def hold_to_cores(count: int) -> None:
    """Chooses whole cores, since two threads of one core would share its arithmetic units."""
    cores = {}
    for processor in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list")
        cores[siblings.read_text() if siblings.exists() else processor] = processor
    if len(cores) < count:
        sys.exit(f"needs {count} cores")
    os.sched_setaffinity(0, list(cores.values())[:count])


def peak_memory() -> int:
    """Not from getrusage, whose peak starts at that of the parent process."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def on_cukiln(work: Workload) -> Prepared:
    kernel = cukiln.compile_file(Path(__file__).parent / "cpu/kernels.cu")[work.kernel]
    arguments = [cukiln.asarray(a) if isinstance(a, np.ndarray) else a for a in work.arguments]

    def run() -> None:
        kernel[work.grid, work.block](*arguments)
        cukiln.synchronize()

    return run, lambda: arguments[work.output].numpy()


def in_plain_cpp(work: Workload, library: str) -> Prepared:
    function = ctypes.CDLL(library)["plain_" + work.kernel.partition("<")[0]]
    arguments = [
        a.ctypes if isinstance(a, np.ndarray) else ctypes.c_float(a) if isinstance(a, float) else a
        for a in work.arguments
    ]
    return lambda: function(*arguments), lambda: work.arguments[work.output]


def on_the_simulator(work: Workload) -> Prepared:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    exec(libraries.NUMPY_FOR_NUMBA)
    from cpu import simulated

    launch = getattr(simulated, work.kernel)[work.grid, work.block]
    return lambda: launch(*work.arguments), lambda: work.arguments[work.output]


def sample(contender: str, cores: str, library: str, name: str, *sizes: str) -> float:
    hold_to_cores(int(cores))
    os.environ["CUKILN_DEVICE"] = "cpu"
    work = getattr(workloads, name)(*map(int, sizes))
    if contender == "C++":
        run, result = in_plain_cpp(work, library)
    else:
        run, result = (on_the_simulator if contender == "simulator" else on_cukiln)(work)
    run()
    if not work.is_right(result()):
        sys.exit("the result is wrong")
    if contender == "memory":
        return peak_memory()
    return statistics.median(seconds_for(run) for _ in range(1 if contender == "simulator" else 5))


if __name__ == "__main__":
    print(sample(*sys.argv[1:]))
