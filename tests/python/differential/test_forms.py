"""Each form of each instruction gives what it gave on the GPU."""

import numpy as np
import pytest

from . import form, operands, recordings
from .forms import FAMILIES
from .programs import PROGRAMS


def elements(kind, patterns):
    """The format of a kind's numbers, and the bits of each one."""
    patterns = patterns.astype(np.uint64)
    if not isinstance(kind, operands.Pair):
        return kind, patterns
    return kind.element, np.concatenate([patterns & np.uint64(0xFFFF), patterns >> np.uint64(16)])


def is_within_bound(case, results, recorded):
    """The bound is on the GPU's error. The other device may add its own rounding to that."""
    kind = operands.kind(case.result_types)
    number, bits = elements(kind, results)
    _, expected_bits = elements(kind, recordings.values(recorded, results.dtype))
    inputs = [number.decode(elements(kind, row)[1]) for row in case.table]
    values, expected = number.decode(bits), number.decode(expected_bits)
    with np.errstate(invalid="ignore", over="ignore"):
        rounding = np.abs(number.decode(expected_bits ^ np.uint64(1)) - expected)
        is_close = np.abs(values - expected) <= case.bound(expected, *inputs) + rounding
    # Infinities, NaNs and the signs of zeros are exact.
    return np.all((bits == expected_bits) | (is_close & (values != expected)))


def matches(case, results, recorded):
    summary = case.summarise(results)
    return is_within_bound(case, summary, recorded) if case.bound else summary == recorded


@pytest.mark.parametrize("family", FAMILIES)
def test_forms(family):
    cases, recorded = list(FAMILIES[family]()), recordings.read(family)
    assert not [case.text for case in cases if case.key not in recorded], recordings.STALE
    wrong = [
        case.text
        for case, results in form.run(cases)
        if not matches(case, results, recorded[case.key])
    ]
    assert not wrong, f"{len(wrong)} of {len(cases)} forms differ:\n" + "\n".join(wrong[:40])


def test_no_recorded_case_has_been_lost():
    cases = {family: forms() for family, forms in FAMILIES.items()} | {"programs": PROGRAMS}
    recorded = {path.stem: set(recordings.read(path.stem)) for path in recordings.FOLDER.iterdir()}
    assert {group: {case.key for case in cases[group]} for group in cases} == recorded
