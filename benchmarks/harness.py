"""Times contenders against each other, and holds the results."""

import gc
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Sampler = Callable[[], float]
"""Does the work once and gives the seconds that it took."""

Contender = Callable[[], Sampler]
"""Sets up, warms up and checks the result, none of which is timed."""


class Skipped(Exception):
    """The contender cannot take part on this machine."""


@dataclass
class Results:
    """What became of each contender, by name. Times are in seconds."""

    samples: dict[str, list[float]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def median(self, name: str) -> float | None:
        return statistics.median(self.samples[name]) if name in self.samples else None

    def best(self, *names: str) -> float | None:
        """The least median among those of `names` that were measured."""
        return min((time for name in names if (time := self.median(name))), default=None)

    def drop(self, name: str, reason: Exception) -> None:
        self.samples.pop(name, None)
        if isinstance(reason, Skipped):
            self.skipped[name] = str(reason)
        else:
            self.failed[name] = f"{type(reason).__name__}: {reason}".strip()


@dataclass
class Target:
    contender: str
    rule: str
    bound: float | None
    """None if what it depends on was not measured."""


@dataclass
class Row:
    title: str
    unit: str
    results: Results
    reference: float | None
    """The time that ratios are taken to."""
    targets: list[Target] = field(default_factory=list)


def race(contenders: Mapping[str, Contender], rounds: int) -> Results:
    """Samples every contender once a round, so that drift hits all alike.

    The order is shuffled, so that none always inherits the same one's leavings in the caches.
    """
    results = Results()
    samplers: dict[str, Sampler] = {}
    for name, contender in contenders.items():
        try:
            samplers[name] = contender()
            results.samples[name] = []
        except Exception as error:
            results.drop(name, error)

    order = random.Random(0)
    gc.disable()  # As timeit does: a collection would charge one contender for another's garbage.
    for _ in range(rounds):
        for name in order.sample(list(results.samples), len(results.samples)):
            try:
                results.samples[name].append(samplers[name]())
            except Exception as error:
                results.drop(name, error)
    gc.enable()
    return results


def seconds_for(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = work()
    elapsed = time.perf_counter() - start
    del result  # Only now, since destroying it is no part of the work.
    return elapsed


def in_new_process(*arguments: str) -> Sampler:
    """Samples a Python program that prints its own time, after one run to fill the caches."""

    def sample() -> float:
        child = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, timeout=120
        )
        if child.returncode != 0:
            last_words = child.stderr.strip().rpartition("\n")[-1]
            raise RuntimeError(f"exit code {child.returncode}: {last_words}")
        return float(child.stdout.split()[-1])

    sample()
    return sample
