"""The values that instruction forms are tried on, as bit patterns."""

import functools
import itertools
import random
from dataclasses import dataclass

import numpy as np

from . import seeded

BLOCK = 128


class Dice:
    """Only `random.random` is promised to stay the same, so all else is made from it."""

    def __init__(self, seed):
        self._random = random.Random(int(seeded.words(seed, 1)[0])).random

    def below(self, limit):
        return (int(self._random() * 2**53) << 53 | int(self._random() * 2**53)) % limit

    def pick(self, values):
        return values[self.below(len(values))]

    def bits(self, count):
        """Half of these end in a pattern that is on, or next to, a tie for some rounding."""
        value = self.below(1 << count)
        if self.below(2):
            return value
        cut = self.below(count)
        return ((value >> cut | 1) << cut) + self.pick([0, 0, 1, -1]) & (1 << count) - 1


@dataclass(frozen=True)
class Integer:
    bits: int

    def edges(self):
        top = 1 << self.bits - 1
        values = [0, 1, -1, top, top - 1, top + 1, 2, -2, 0x80FF7F01, 3, 7, -7, 2**self.bits // 3]
        for power in (7, 8, 15, 16, 23, 24, 31, 32, 53):
            if power < self.bits - 1:
                values += [2**power - 1, 2**power, -(2**power), -(2**power) - 1]
        return [value % 2**self.bits for value in values]

    def random(self, dice):
        length = dice.pick([self.bits, 1 + dice.below(self.bits)])
        return dice.bits(length) * dice.pick([1, -1]) % 2**self.bits


@dataclass(frozen=True)
class Float:
    bits: int
    fraction_bits: int

    @property
    def bias(self):
        return 2 ** (self.bits - self.fraction_bits - 2) - 1

    def power(self, exponent):
        """Two to the `exponent`, which stops at infinity and at the subnormals."""
        return min(max(exponent + self.bias, 0), 2 * self.bias + 1) << self.fraction_bits

    def edges(self):
        sign, normal = 1 << self.bits - 1, 1 << self.fraction_bits
        one, infinity, quiet = self.power(0), self.power(self.bias + 1), normal // 2
        magnitudes = [0, infinity, one, 1, infinity - 1, normal, normal - 1, one - 1, one + 1]
        magnitudes += [self.power(-1), one + quiet, self.power(1) + quiet // 2, self.power(1)]
        magnitudes += [self.power(-self.fraction_bits - 1), self.power(self.bias), 2 * normal - 1]
        # Their product is subnormal before it is rounded, but not after.
        magnitudes += [normal + 1, one - 2]
        nans = [infinity + quiet + 5, sign + infinity + 3, sign - 1, sign + infinity + quiet]
        return nans[:2] + [m + s for m in magnitudes for s in (0, sign)] + nans[2:]

    def boundaries(self):
        """Values about the limits of every type that this one converts to."""
        exponents = (-150, -149, -134, -133, -127, -126, -25, -24, -14, 7, 8, 15, 16, 31, 32)
        powers = [self.power(exponent) for exponent in (*exponents, 63, 64, 126, 127, 128)]
        steps = {0, 1, -1} | {-(1 << self.fraction_bits >> n) for n in (7, 8, 10, 11, 15, 23, 24)}
        magnitudes = [max(power + step, 0) for power in powers for step in sorted(steps)]
        return [m + sign for m in magnitudes for sign in (0, 1 << self.bits - 1)]

    def random(self, dice):
        centre = dice.pick([0, 0, 0, 0, -self.bias, self.bias // 2, -self.bias // 2])
        spread = dice.pick([2, 6, 30, min(self.bias, 160)])
        exponent = min(centre + dice.below(2 * spread) - spread, self.bias)
        return dice.below(2) << self.bits - 1 | self.power(exponent) | dice.bits(self.fraction_bits)

    def decode(self, patterns):
        """The numbers that the patterns stand for. A bfloat is the top of a float."""
        if self == BFLOAT:
            return SINGLE.decode(patterns << np.uint64(16))
        with np.errstate(invalid="ignore"):
            return patterns.astype(f"u{self.bits // 8}").view(f"f{self.bits // 8}").astype(float)


HALF, BFLOAT, SINGLE, DOUBLE = Float(16, 10), Float(16, 7), Float(32, 23), Float(64, 52)


@dataclass(frozen=True)
class Pair:
    element: Float
    bits = 32

    def edges(self):
        low = self.element.edges()
        return [a | b << 16 for a, b in zip(low, low[3:] + low[:3], strict=True)]

    def random(self, dice):
        return self.element.random(dice) | self.element.random(dice) << 16


@dataclass(frozen=True)
class Choice:
    bits: int
    values: tuple

    def edges(self):
        return list(self.values)

    def random(self, dice):
        return dice.pick(self.values)


KINDS = {
    "pred": Choice(1, (0, 1)),
    "f16": HALF,
    "bf16": BFLOAT,
    "f32": SINGLE,
    "f64": DOUBLE,
    "f16x2": Pair(HALF),
    "bf16x2": Pair(BFLOAT),
    "amount": Choice(
        32,
        (0, 1, 31, 32, 33, 63, 64, 255, 8, 16, 5, 15, 17, 24, 47, 65, 256, 261, 2**31, 2**32 - 1),
    ),
    "position": Choice(32, tuple(range(32))),
    "offset": Choice(32, tuple(n % 2**32 for n in (0, 1, -1, 2, -2, 5, -5, 16, -16, 32, -32, 33))),
    "few": Choice(64, (0, 1, 2**32, 2**32 + 1, 2**64 - 1)),
}


def kind(name):
    """A PTX type or one of the names above. An 8-bit value comes with bits above it to ignore."""
    return KINDS.get(name) or Integer(max(int(name[1:]), 16))


@functools.cache
def table(kinds, brief):
    """A row for each operand, and a column for each thread. `brief` keeps a recording small."""
    dice = Dice(" ".join(str(each.bits) for each in kinds))
    edges = [each.edges() for each in kinds]
    if len(kinds) == 1 and kinds[0].bits == 16 and not brief:
        return np.arange(1 << 16, dtype=np.uint64)[None]

    if brief and len(kinds) > 1:
        cases = list(itertools.product(*(values[:14] for values in edges)))
    else:
        pairs = itertools.product(*edges[:2])
        cases = [(*pair, *map(dice.pick, edges[2:])) for pair in pairs]
    if len(kinds) == 3:
        cases += itertools.product(*(values[:9] for values in edges))
    if len(kinds) == 1 and isinstance(kinds[0], Float) and not brief:
        cases += [(value,) for value in kinds[0].boundaries()]

    count = (len(cases) // BLOCK + (3 if brief else 9)) * BLOCK
    cases += [[each.random(dice) for each in kinds] for _ in range(count - len(cases))]
    return np.array(cases, np.uint64).T.copy()
