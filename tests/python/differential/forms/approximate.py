"""Approximate arithmetic, with the manual's bound on each instruction's error (ISA 9.7.3, 9.7.4).

A bound is a function of the result and the operands, as numbers.
"""

import numpy as np

from ..form import instruction, spellings


def _ulps(count):
    return lambda result, *_: count * np.spacing(np.abs(result).astype(np.float32)).astype(float)


def _relative(exponent):
    return lambda result, *_: np.abs(result) * 2.0**exponent


def _absolute(exponent):
    return lambda *_: 2.0**exponent


def _sine(_, angle):
    """Nothing is promised beyond 100 pi, except that it is a sine."""
    turns = np.abs(angle) / (2 * np.pi)
    return np.select([turns <= 1, turns <= 50], [2**-20.5, 2**-14.7], 2)


def _logarithm(result, x):
    return 2.0**-22 * np.where((x > 0.5) & (x < 2), 1, np.abs(result))


BOUNDS = [
    ("rcp.approx", "- ftz", "f32", _ulps(1)),
    ("sqrt.approx", "- ftz", "f32", _relative(-23)),
    ("rsqrt.approx", "- ftz", "f32", _relative(-22.9)),
    ("sin.approx cos.approx", "- ftz", "f32", _sine),
    ("lg2.approx", "- ftz", "f32", _logarithm),
    ("ex2.approx", "- ftz", "f32", _ulps(2)),
    ("tanh.approx", "-", "f32", _relative(-11)),
    ("tanh.approx", "-", "f16 f16x2", _absolute(-10.987)),
    ("ex2.approx", "-", "f16 f16x2", _relative(-9.9)),
    # The manual gives no figure for these. Those with `ftz` keep 20 bits of the fraction.
    ("rcp.approx rsqrt.approx", "ftz", "f64", _relative(-19)),
    ("rsqrt.approx", "-", "f64", _relative(-52)),
]


def forms():
    for *parts, bound in BOUNDS:
        for name in spellings(*parts):
            t = name.split(".")[-1]
            yield instruction(name, t, t, bound=bound)
    for name in spellings("div", "approx full", "- ftz", "f32"):
        yield instruction(name, "f32", "f32 f32", bound=_ulps(2))
