"""Ordinary NumPy arrays to a device array that exists, and back into a new NumPy array."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

import bare
import cukiln
import libraries
from harness import Row, Sampler, Target, race, seconds_for
from rows import arrays, pycuda_layer
from workload import Floats


@dataclass
class _Copies:
    """Between the host and one array on the device."""

    upload: Callable[[Floats], object]
    download: Callable[[], Any]
    own_time: Callable[[], float] | None = None


def _cukiln(count: int) -> _Copies:
    array = cukiln.empty(count, "float32")
    return _Copies(array.upload, array.numpy)


def _driver(count: int) -> _Copies:
    libraries.require_gpu()
    bare.open_driver()
    copies = bare.Copies(cukiln.empty(count, "float32"))
    return _Copies(copies.upload, copies.download, lambda: copies.seconds.value)


def _torch(count: int) -> _Copies:
    torch = libraries.import_peer("torch")
    tensor = torch.empty(count, device="cuda")
    return _Copies(lambda host: tensor.copy_(torch.from_numpy(host)), lambda: tensor.cpu().numpy())


def _cupy(count: int) -> _Copies:
    array = libraries.import_peer("cupy").empty(count, "float32")
    return _Copies(array.set, array.get)


def _pycuda_program(library: str, count: int) -> _Copies:
    return _Copies(*pycuda_layer.program_on(library)["copies"](count))


PLAIN = "plain copy, C++"
Makers = dict[str, Callable[[int], _Copies]]
PEERS: Makers = {"torch": _torch, "CuPy": _cupy, "PyCUDA": partial(_pycuda_program, "PyCUDA")}
EVERYONE: Makers = {
    "cukiln": _cukiln,
    "cukiln, as PyCUDA": partial(_pycuda_program, "cukiln"),
    PLAIN: _driver,
    **PEERS,
}


@cache
def _values(count: int) -> Floats:
    return np.random.default_rng(0).random(count, np.float32)


def _sampler(make: Callable[[int], _Copies], direction: str, count: int) -> Sampler:
    copies, values = make(count), _values(count)
    copies.upload(values)
    if not np.array_equal(copies.download(), values):
        raise RuntimeError("the values that came back differ")
    work = partial(copies.upload, values) if direction == "upload" else copies.download

    def sample() -> float:
        seconds = seconds_for(work)
        cukiln.synchronize()  # Some peers' uploads return before their last bytes have landed.
        return copies.own_time() if copies.own_time else seconds

    return sample


def measure(direction: str, size: int | None = None) -> Row:
    count = size // 4 if size else arrays.usual_count()
    rounds = 7 if count >= 2**24 else 101
    contenders = {who: partial(_sampler, make, direction, count) for who, make in EVERYONE.items()}
    results = race(contenders, rounds)
    _values.cache_clear()
    peer, plain = results.best(*PEERS), results.median(PLAIN)
    target = (
        Target("cukiln", "level with the plain copy, to 5%", plain and 1.05 * plain)
        if size
        else Target("cukiln", "4 times as fast as the best peer", peer and peer / 4)
    )
    title = f"{direction.title()}, {count} float32, {count * 4 / 1e6:.4g} MB ({rounds} copies)"
    return Row(title, "us", results, reference=plain, targets=[target])


def sweep() -> Iterator[tuple[str, Row]]:
    """A row for each direction at each size, named as in "upload/1024"."""
    for size in arrays.SWEEP:
        for direction in "upload", "download":
            yield f"{direction}/{size}", measure(direction, size)
