"""Array operations: the host's time for a small one, and the whole time for a large one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

import cukiln
import libraries
from harness import Contender, Row, Sampler, Target, race, seconds_for
from rows import launch
from workload import COUNT, Floats

ROUNDS = 21
SWEEP = [4**power * 1024 for power in range(11)]
"""Bytes in each array, from 1 KiB to 1 GiB."""


@dataclass
class Work:
    title: str
    function: Callable[..., Any]
    """Spelled so that NumPy and every contender can run it."""
    inputs: int
    arrays_moved: int
    is_fused: bool = False


def _blend(x: Any, y: Any) -> Any:
    return 2 * x + 3 * y - x * y


WORK = {
    "add": Work("a + b", lambda a, b: a + b, 2, 3),
    "sum": Work("Sum", lambda a: a.sum(), 1, 1),
    "scan": Work("Inclusive scan", lambda a: a.cumsum(0), 1, 2),
    "fused": Work("2*x + 3*y - x*y", _blend, 2, 3, is_fused=True),
}


@dataclass
class _Arrays:
    """How a library's arrays are made, read and fused."""

    upload: Callable[[Floats], Any]
    download: Callable[[Any], Any]
    fuse: Callable[[Any], Any]


def _cukiln() -> _Arrays:
    return _Arrays(cukiln.asarray, cukiln.Array.numpy, cukiln.fuse)


def _torch() -> _Arrays:
    torch = libraries.import_peer("torch")
    return _Arrays(
        lambda values: torch.from_numpy(values).cuda(),
        lambda tensor: tensor.cpu().numpy(),
        partial(_compile_afresh, torch),
    )


def _compile_afresh(torch: Any, function: Any) -> Any:
    torch.compiler.reset()  # After a few sizes it would otherwise stop compiling.
    return torch.compile(function, dynamic=False)


def _cupy() -> _Arrays:
    cupy = libraries.import_peer("cupy")
    return _Arrays(cupy.asarray, cupy.asnumpy, cupy.fuse)


LIBRARIES = {"cukiln": _cukiln, "torch": _torch, "CuPy": _cupy}
FUSERS = {"cukiln.fuse": _cukiln, "torch.compile": _torch, "cupy.fuse": _cupy}


@cache
def _values(count: int, seed: int) -> Floats:
    """Whole numbers whose totals stay exact in float32, so any order gives the same result."""
    return np.random.default_rng(seed).integers(-8, 9, count, np.int8).astype(np.float32)


@cache
def _expected(name: str, count: int) -> Any:
    work = WORK[name]
    return work.function(*(_values(count, seed) for seed in range(work.inputs)))


def _checked(name: str, count: int, make: Callable[[], _Arrays], fuse: bool) -> Callable[[], Any]:
    work, library = WORK[name], make()
    function = library.fuse(work.function) if fuse else work.function
    arrays = [library.upload(_values(count, seed)) for seed in range(work.inputs)]
    if not np.array_equal(library.download(function(*arrays)), _expected(name, count)):
        raise RuntimeError("the result differs from NumPy's")
    return partial(function, *arrays)


def _until_done(name: str, count: int, make: Callable[[], _Arrays], fuse: bool) -> Sampler:
    call = _checked(name, count, make, fuse)

    def work() -> object:
        result = call()
        cukiln.synchronize()
        return result

    work()
    return lambda: seconds_for(work)


def usual_count() -> int:
    return 2**27 if cukiln.device().is_gpu else 2**22


def measure(name: str, count: int | None = None) -> Row:
    work, count = WORK[name], count or usual_count()
    contenders = {
        who: partial(_until_done, name, count, make, False) for who, make in LIBRARIES.items()
    }
    if work.is_fused:
        contenders |= {
            who: partial(_until_done, name, count, make, True) for who, make in FUSERS.items()
        }
        contenders |= {
            f"one pass: {who}'s a + b": partial(_until_done, "add", count, make, False)
            for who, make in LIBRARIES.items()
        }
    results = race(contenders, ROUNDS)
    _expected.cache_clear()

    if work.is_fused:
        limit = results.best(*(who for who in contenders if who.startswith("one pass")))
        target = Target("cukiln.fuse", "within 10% of one pass", limit and 1.1 * limit)
    else:
        limit = results.best("torch", "CuPy")
        target = Target("cukiln", "level with the best peer, to 1%", limit and 1.01 * limit)
    moved = work.arrays_moved * count * 4
    title = f"{work.title}, {count} float32, {moved / 1e6:.4g} MB moved ({ROUNDS} calls and waits)"
    return Row(title, "us", results, reference=limit, targets=[target])


def sweep() -> Iterator[tuple[str, Row]]:
    """A row for each kind of work at each size, named as in "add/1024"."""
    for size in SWEEP:
        for name in WORK:
            yield f"{name}/{size}", measure(name, size // 4)
        _values.cache_clear()


def _small_sums(make: Callable[[], _Arrays]) -> Sampler:
    _checked("add", COUNT, make, False)
    library = make()
    pairs = [[library.upload(_values(COUNT, k)) for k in (0, 1)] for _ in range(launch.ARRAY_SETS)]
    pairs *= launch.LAPS

    def burst() -> object:
        for a, b in pairs:
            c = a + b  # This also releases the previous result.
        return c

    return launch.warm_sampler(burst)


def measure_small() -> Row:
    contenders: dict[str, Contender] = {
        name: partial(launch.Bursts, make) for name, make in launch.BARE.items()
    }
    contenders["launch from Python"] = partial(launch.Bursts, libraries.CukilnLauncher)
    contenders |= {name: partial(_small_sums, make) for name, make in LIBRARIES.items()}
    results = race(contenders, launch.ROUNDS)
    limit = results.best(*launch.BARE)
    return Row(
        f"Host time for c = a + b on {COUNT} float32 ({launch.ROUNDS} bursts)",
        "us",
        results,
        reference=limit,
        targets=[Target("cukiln", "within 1.5 us of a bare launch", limit and limit + 1.5e-6)],
    )
