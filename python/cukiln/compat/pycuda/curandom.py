"""Random numbers: `rand`, which keeps no state, and generators on cuRAND."""

# ruff: noqa: F403

from functools import cache as _cache

import numpy as np
from numpy.typing import DTypeLike

import cukiln

from ._curand_tables import *
from ._engine import run as _run
from ._generators import *
from ._gpu_array import GPUArray
from ._strided import Extents

# SplitMix64, whose output for any index needs no earlier one.
_HASH = """
unsigned long long bits = seed + (i + 1) * 0x9e3779b97f4a7c15ull;
bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
bits ^= bits >> 31;
"""
_VALUES = {
    "float32": ("float", "unsigned(bits >> 40) * 0x1p-24f"),
    "float64": ("double", "(bits >> 11) * 0x1p-53"),
    "int32": ("int", "bits >> 32"),
    "uint32": ("unsigned", "bits >> 32"),
}


@_cache
def _kernel(dtype: str) -> cukiln.Elementwise:
    if dtype not in _VALUES:
        raise NotImplementedError(f"rand gives {' or '.join(_VALUES)}, not {dtype}")
    ctype, value = _VALUES[dtype]
    parameters = f"unsigned long long seed, {ctype}& y"
    return cukiln.Elementwise(parameters, f"{_HASH}y = {value}", name="rand")


def rand(shape: Extents, dtype: DTypeLike = np.float32, stream: object = None) -> GPUArray:
    """Floats from 0 up to but not including 1, or random bits. `np.random.seed` repeats them."""
    kernel = _kernel(np.dtype(dtype).name)
    result = GPUArray(shape, dtype)
    _run(stream, kernel, np.random.randint(2**64, dtype=np.uint64), result)
    return result
