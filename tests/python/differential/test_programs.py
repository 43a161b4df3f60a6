"""Whole kernels give what they gave on the GPU."""

import numpy as np
import pytest

from . import recordings
from .programs import PROGRAMS


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.kernel)
def test_program(program):
    recorded = recordings.read("programs").get(program.key)
    assert recorded, f"{program.kernel} {recordings.STALE}"
    summary = program.summarise(program.run())
    if program.tolerance:
        expected = recordings.values(recorded, summary.dtype)
        allowed = program.tolerance * np.abs(expected).max()
        np.testing.assert_allclose(summary, expected, rtol=0, atol=allowed, equal_nan=False)
    else:
        assert summary == recorded
