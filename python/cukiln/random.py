"""Seeded random numbers, made on the device by cuRAND's Philox generator."""

import operator
import os
from typing import SupportsIndex

from cukiln import _core

__all__ = ["Generator"]


class Generator(_core._Generator):
    """Makes arrays on the device that is current at each call. With no seed, the system gives one.

    What a call gives depends only on its arguments, the seed, and how many calls came before it.
    """

    def __init__(self, seed: SupportsIndex | None = None) -> None:
        number = int.from_bytes(os.urandom(8), "little") if seed is None else operator.index(seed)
        if not 0 <= number < 2**64:
            raise _core.ArgumentError(f"a seed is from 0 to 2**64 - 1, and not {number}")
        super().__init__(number)
