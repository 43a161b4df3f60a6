"""A row's results, as text and as JSON."""

import statistics
from dataclasses import asdict
from typing import Any

from harness import Row, Target

SCALES = {"us": 1e6, "ms": 1e3, "MiB": 2**-20}


def _quantity(row: Row, sample: float) -> str:
    return f"{sample * SCALES[row.unit]:.2f} {row.unit}"


def _verdict(row: Row, target: Target) -> str:
    time = row.results.median(target.contender)
    if time is None or target.bound is None:
        return "not measured"
    return "met" if time <= target.bound else "missed"


def as_text(row: Row) -> str:
    lines = [row.title, f"  {'':30}{'median':>13}{'quartiles':>30}{'ratio':>9}"]
    for name, samples in row.results.samples.items():
        low, median, high = statistics.quantiles(samples, method="inclusive")
        spread = f"{_quantity(row, low)} to {_quantity(row, high)}"
        ratio = f"{median / row.reference:.2f}" if row.reference else ""
        lines.append(f"  {name:30}{_quantity(row, median):>13}{spread:>30}{ratio:>9}")
    lines += (f"  {name:30}skipped: {why}" for name, why in row.results.skipped.items())
    lines += (f"  {name:30}FAILED: {why}" for name, why in row.results.failed.items())
    for target in row.targets:
        bound = f" ({_quantity(row, target.bound)})" if target.bound else ""
        lines.append(f"  target: {target.contender} {target.rule}{bound}: {_verdict(row, target)}")
    return "\n".join(lines)


def as_json(row: Row) -> dict[str, Any]:
    """Times are in seconds, and sizes in bytes."""
    return {
        "title": row.title,
        "medians": {name: row.results.median(name) for name in row.results.samples},
        "targets": [asdict(target) | {"verdict": _verdict(row, target)} for target in row.targets],
        **asdict(row.results),
    }
