"""Time from a source never seen before to a kernel that is ready to launch, compilers warm.

Bare NVRTC only makes the image. The others also load it, and store it if they have a cache.
"""

from collections.abc import Callable
from functools import partial

import libraries
import workload
from harness import Row, Sampler, Target, race, seconds_for

ROUNDS = 15

LIBRARIES: dict[str, Callable[[], libraries.Library]] = {
    "bare NVRTC": libraries.BareNvrtc,
    "cukiln": libraries.Cukiln,
    "cuda.core": libraries.CudaCore,
    "CuPy": libraries.CuPy,
    "PyCUDA": libraries.PyCuda,
    "Numba": libraries.Numba,
}


def _sampler(make_library: Callable[[], libraries.Library]) -> Sampler:
    library, scale = make_library(), workload.new_scale()
    library.checked_burst(library.compile(scale), scale)
    return lambda: seconds_for(partial(library.compile, workload.new_scale()))


def measure() -> Row:
    results = race({name: partial(_sampler, make) for name, make in LIBRARIES.items()}, ROUNDS)
    limit = results.median("bare NVRTC")
    return Row(
        f"Compile a small kernel, cold ({ROUNDS} kernels)",
        "ms",
        results,
        reference=limit,
        targets=[Target("cukiln", "within 15% of bare NVRTC", limit and 1.15 * limit)],
    )
