"""The CPU device against plain C++ and Numba's simulator, whichever device is the default."""

from pathlib import Path

import bare
import libraries
from harness import Contender, Results, Row, Sampler, Target, in_new_process, race

ROUNDS = 5
PROGRAM = str(Path(__file__).parents[1] / "cpu_sample.py")
PLAIN = "C++ at -O2"


def _contender(who: str, *workload: object, cores: int = 1) -> Contender:
    def prepare() -> Sampler:
        if who == "simulator":
            libraries.require_installed("numba")
        library = bare.library_file() if who == "C++" else ""
        return in_new_process(PROGRAM, who, *map(str, (cores, library, *workload)))

    return prepare


def _times(results: Results, name: str, factor: float) -> float | None:
    time = results.median(name)
    return time and time * factor


def _against_cpp(title: str, factor: int, workloads: dict[str, tuple[object, ...]]) -> Row:
    """Each workload runs on one core and on two. C++ runs the first."""
    contenders = {PLAIN: _contender("C++", *next(iter(workloads.values())))}
    for name, workload in workloads.items():
        contenders[name] = _contender("cukiln", *workload)
        contenders[f"{name}, 2 cores"] = _contender("cukiln", *workload, cores=2)
    results = race(contenders, ROUNDS)
    row = Row(f"CPU device: {title} ({ROUNDS} processes)", "ms", results, results.median(PLAIN))
    for name in workloads:
        row.targets += [
            Target(name, f"within {factor} x C++", _times(results, PLAIN, factor)),
            Target(f"{name}, 2 cores", "1.8 x as fast as 1", _times(results, name, 1 / 1.8)),
        ]
    return row


def measure_mandelbrot() -> Row:
    return _against_cpp("Mandelbrot, 1536 x 1024", 1, {"cukiln": ("mandelbrot", 1536, 1024)})


def measure_saxpy() -> Row:
    return _against_cpp("saxpy, 2^22 floats", 4, {"cukiln": ("saxpy", 1 << 22)})


def measure_product() -> Row:
    # At a power of two, cache conflicts would cripple the triple loop.
    workloads = {f"cukiln, tiles of {tile}": ("product", 500, tile) for tile in (16, 32)}
    return _against_cpp("matrix product, 500 x 500", 3, dict(workloads))


def measure_simulator() -> Row:
    """The problems are small, since the simulator starts a Python thread for each element."""
    workloads = {"saxpy": ("saxpy", 1 << 14), "Mandelbrot": ("mandelbrot", 192, 128)}
    contenders = {
        f"{who}, {name}": _contender(who, *workload)
        for name, workload in workloads.items()
        for who in ("cukiln", "simulator")
    }
    results = race(contenders, rounds=3)
    targets = [
        Target(f"cukiln, {name}", "1000 x as fast", _times(results, f"simulator, {name}", 1e-3))
        for name in workloads
    ]
    title = "CPU device against Numba's simulator: 2^14 floats, 192 x 128 pixels (3 processes)"
    return Row(title, "ms", results, None, targets)


def measure_memory() -> Row:
    few, many = "cukiln, 100 blocks", "cukiln, 100000 blocks"
    contenders = {
        few: _contender("memory", "count_blocks", 100),
        many: _contender("memory", "count_blocks", 100_000),
    }
    results = race(contenders, rounds=3)
    return Row(
        "CPU device: the process's peak memory (3 processes)",
        "MiB",
        results,
        results.median(few),
        [Target(many, "within 5% of 100 blocks", _times(results, few, 1.05))],
    )
