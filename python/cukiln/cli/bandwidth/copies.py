"""The kinds of copy, and a sweep over them. The timing and checking are in C++."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import cukiln
from cukiln import _core
from cukiln._terminal import progress, size_text

UPLOAD, DOWNLOAD, WITHIN = DIRECTIONS = ("host-to-device", "device-to-host", "device-to-device")
MEMORIES = ("pageable", "pinned", "pipeline")


class Route(NamedTuple):
    direction: str
    memory: str | None  # None where the host has no part.

    def __str__(self) -> str:
        return self.direction.replace("-", " ") + (f", {self.memory}" if self.memory else "")


class Copy(NamedTuple):
    bytes: int
    seconds: float
    gigabytes_per_second: float
    wrong_bytes: int


def routes(directions: Collection[str], memories: Collection[str]) -> list[Route]:
    over_the_bus = [
        Route(direction, memory)
        for direction in (UPLOAD, DOWNLOAD)
        for memory in MEMORIES
        if direction in directions and memory in memories
    ]
    return over_the_bus + ([Route(WITHIN, None)] if WITHIN in directions else [])


def measure(
    device: cukiln.Device, routes: Sequence[Route], sizes: Sequence[int]
) -> dict[Route, list[Copy]]:
    results: dict[Route, list[Copy]] = {route: [] for route in routes}
    meter = _core._CopyMeter(device, max(sizes))
    with progress(len(routes) * len(sizes)) as begin:
        for route in routes:
            for size in sizes:
                begin(f"{route}, {size_text(size)}")
                results[route].append(_measure_one(meter, route, size))
    return results


def _measure_one(meter: _core._CopyMeter, route: Route, size: int) -> Copy:
    if route.memory is None:
        seconds, wrong = meter.copy_on_device(size)
        moved = 2 * size  # As NVIDIA's bandwidthTest counts, to compare with the memory's rating.
    else:
        across = meter.upload if route.direction == UPLOAD else meter.download
        seconds, wrong = across(size, route.memory)
        moved = size
    return Copy(size, seconds, moved / seconds / 1e9, wrong)
