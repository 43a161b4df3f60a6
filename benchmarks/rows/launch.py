"""Host time to queue a kernel that takes three device arrays and an int."""

from collections.abc import Callable
from functools import partial

import cukiln
import libraries
import workload
from harness import Row, Sampler, Target, race, seconds_for

# A burst is well short of what a stream holds, so the host never waits for the device.
ROUNDS, ARRAY_SETS, LAPS = 101, 8, 25

Libraries = dict[str, Callable[[], libraries.Library]]

BARE: Libraries = {
    "bare C++, parameters": partial(libraries.BareDriver, as_extra=False),
    "bare C++, extra": partial(libraries.BareDriver, as_extra=True),
}
OURS: Libraries = {
    "cukiln": libraries.Cukiln,
    "cukiln, reused launcher": libraries.CukilnLauncher,
    "cukiln, torch tensors": libraries.CukilnOnTorch,
}
PEERS: Libraries = {
    "cuda.core": libraries.CudaCore,
    "CuPy": libraries.CuPy,
    "PyCUDA": libraries.PyCuda,
    "PyCUDA, prepared": libraries.PyCudaPrepared,
    "Triton": libraries.Triton,
    "Numba": libraries.Numba,
}


def seconds_a_call(burst: Callable[[], object]) -> float:
    """The host's time for each call of a burst. The wait for the device is not counted."""
    seconds = seconds_for(burst)
    cukiln.synchronize()
    return seconds / (ARRAY_SETS * LAPS)


def warm_sampler(burst: Callable[[], object]) -> Sampler:
    seconds_a_call(burst)
    return partial(seconds_a_call, burst)


class Bursts:
    def __init__(self, make_library: Callable[[], libraries.Library]) -> None:
        self.library = make_library()  # It owns the arrays.
        scale = workload.new_scale()
        kernel = self.library.compile(scale)
        self.burst = self.library.checked_burst(kernel, scale, ARRAY_SETS, LAPS)

    def __call__(self) -> float:
        return seconds_a_call(self.burst)


def measure() -> Row:
    everyone = BARE | OURS | PEERS
    results = race({name: partial(Bursts, make) for name, make in everyone.items()}, ROUNDS)
    limit = results.best(*BARE)
    return Row(
        f"Launch with three device arrays and an int ({ROUNDS} bursts of {ARRAY_SETS * LAPS})",
        "us",
        results,
        reference=limit,
        targets=[
            Target("cukiln", "within 0.5 us of bare C++", limit and limit + 0.5e-6),
            Target("cukiln", "ahead of every peer measured", results.best(*PEERS)),
            Target("cukiln, torch tensors", "within 1.2 us of bare C++", limit and limit + 1.2e-6),
        ],
    )
