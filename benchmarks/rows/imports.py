"""Time to import each library in a new process that has already imported NumPy."""

from functools import partial

import libraries
from harness import Row, Sampler, Target, in_new_process, race

ROUNDS = 5

MODULES = {
    "cukiln": "cukiln",
    "cuda.core": "cuda.core",
    "CuPy": "cupy",
    "PyCUDA": "pycuda.driver",
    "Numba": "numba.cuda",
}

PROGRAM = """
import time
start = time.perf_counter()
import {module}
print(time.perf_counter() - start)
"""


def _sampler(module: str) -> Sampler:
    libraries.require_installed(module)
    return in_new_process("-c", libraries.NUMPY_FOR_NUMBA + PROGRAM.format(module=module))


def measure() -> Row:
    results = race({name: partial(_sampler, module) for name, module in MODULES.items()}, ROUNDS)
    cupy = results.median("CuPy")
    return Row(
        f"Import, after NumPy ({ROUNDS} processes)",
        "ms",
        results,
        reference=cupy,
        targets=[Target("cukiln", "within a tenth of CuPy", cupy and cupy / 10)],
    )
