"""A chain of small launches, recorded once: from the start of a replay until it is done."""

from collections.abc import Callable

import bare
import cukiln
import libraries
import workload
from harness import Row, Sampler, Target, race, seconds_for
from workload import BLOCK, COUNT, GRID

ROUNDS, ARRAY_SETS, LAPS = 201, 10, 10


class _Graph(libraries.Cukiln):
    def burst(self, kernel: cukiln.Kernel, calls: libraries.Calls) -> libraries.Burst:
        with cukiln.graph() as graph:
            super().burst(kernel, calls)()
        return graph.launch


class _BareGraph(libraries.BareDriver):
    def __init__(self) -> None:
        super().__init__(as_extra=False)

    def burst(self, kernel: object, calls: libraries.Calls) -> libraries.Burst:
        arguments = [(a.address, b.address, c.address, COUNT) for a, b, c in calls]
        return bare.graph(kernel, GRID, BLOCK, arguments)


def _sampler(make: Callable[[], libraries.Library]) -> Sampler:
    library, scale = make(), workload.new_scale()
    burst = library.checked_burst(library.compile(scale), scale, ARRAY_SETS, LAPS)

    def work() -> object:
        burst()
        cukiln.synchronize()
        return library  # It owns the arrays.

    return lambda: seconds_for(work)


def measure() -> Row:
    contenders = {
        "bare C++ graph": lambda: _sampler(_BareGraph),
        "cukiln graph": lambda: _sampler(_Graph),
        "cukiln, launch by launch": lambda: _sampler(libraries.Cukiln),
    }
    results = race(contenders, ROUNDS)
    limit = results.median("bare C++ graph")
    target = Target("cukiln graph", "within 10% of bare C++", limit and 1.1 * limit)
    title = f"A graph of {ARRAY_SETS * LAPS} launches, until it is done ({ROUNDS} replays)"
    return Row(title, "us", results, reference=limit, targets=[target])
