"""Random number generators on cuRAND's device API. Each keeps a state for each of its threads."""

import math
import operator
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

import cukiln

from . import _curand_tables, _native, driver
from ._array_creation import to_gpu
from ._curand_tables import direction_vector_set
from ._engine import require_array, run
from ._gpu_array import GPUArray
from ._strided import Extents
from .compiler import SourceModule

__all__ = [
    "MRG32k3aRandomNumberGenerator",
    "ScrambledSobol32RandomNumberGenerator",
    "ScrambledSobol64RandomNumberGenerator",
    "Sobol32RandomNumberGenerator",
    "Sobol64RandomNumberGenerator",
    "XORWOWRandomNumberGenerator",
    "seed_getter_uniform",
    "seed_getter_unique",
]

_THREADS = 256
_FLOATS = ("float32", "float64")
_WORDS = ("int32", "uint32")
_DRAWS, _SEQUENCES, _SUBSEQUENCES = range(3)


def seed_getter_uniform(n: int) -> GPUArray:
    """One seed, from NumPy's global generator, `n` times."""
    return GPUArray(n, np.int32).fill(np.random.randint(2**31 - 1))


def seed_getter_unique(n: int) -> GPUArray:
    """`n` different seeds, from NumPy's global generator."""
    return to_gpu(
        np.random.default_rng(np.random.randint(2**31)).choice(2**31, n, False).astype("i4")
    )


@cache
def _module(device: cukiln.Device, macros: tuple[str, ...]) -> SourceModule:
    source = Path(__file__).with_suffix(".cu").read_text()
    with device:
        return SourceModule(source, options=[f"-D{macro}" for macro in macros], no_extern_c=True)


def _usual_count() -> int:
    return 4 * _THREADS * driver.Context.get_device().multiprocessor_count


def _distance(name: str, value: int, bits: int = 64) -> int:
    if not 0 <= operator.index(value) < 1 << bits:
        raise ValueError(f"{name} must be from 0 to 2**{bits} - 1, but is {value}")
    return operator.index(value)


class _Generator:
    """`state` is an array of cuRAND's states, which a kernel of the program's own may use too."""

    _macros: ClassVar[tuple[str, ...]]
    _uniform_dtypes: ClassVar[tuple[str, ...]] = (*_FLOATS, *_WORDS)
    _distance_bits: ClassVar[int] = 64

    def __init__(self, count: int, *start: object) -> None:
        self._count = count
        self.generators_per_block = min(count, _THREADS)
        self.block_count = math.ceil(count / _THREADS)
        self.module = _module(_native.current_device(), self._macros)
        self.state = driver.mem_alloc(count * self.module.get_global("one_state")[1])
        self._function = cache(self.module.get_function)
        self._launch("start", None, *start)
        # A non-blocking stream would not wait for the start.
        driver.Event().record().synchronize()

    def _launch(self, kernel: str, stream: object, *arguments: object) -> None:
        self._function(kernel)(
            *(self.state, self._count, *arguments),
            grid=(self.block_count, 1),
            block=(self.generators_per_block, 1, 1),
            stream=stream,
        )

    def _target(self, name: str, data: GPUArray, dtypes: tuple[str, ...]) -> tuple[int | None, int]:
        if require_array(name, data)._contiguous(name).dtype.name not in dtypes:
            raise NotImplementedError(f"{name} fills {' or '.join(dtypes)}, not {data.dtype}")
        return data.ptr or None, data.size

    def fill_uniform(self, data: GPUArray, stream: object = None) -> None:
        """Floats above 0 and up to 1, or random bits for integers."""
        target = self._target("fill_uniform", data, self._uniform_dtypes)
        kind = data.dtype.name if data.dtype.kind == "f" else f"uint{8 * data.itemsize}"
        self._launch(f"uniform_{kind}", stream, *target)

    def fill_normal(self, data: GPUArray, stream: object = None) -> None:
        target = self._target("fill_normal", data, _FLOATS)
        self._launch(f"normal_{data.dtype.name}", stream, *target)

    def fill_log_normal(
        self, data: GPUArray, mean: float, stddev: float, stream: object = None
    ) -> None:
        """`mean` and `stddev` are those of the logarithm."""
        target = self._target("fill_log_normal", data, _FLOATS)
        self._launch(f"log_normal_{data.dtype.name}", stream, *target, float(mean), float(stddev))

    def fill_poisson(
        self, data: GPUArray, lambda_value: float | None = None, stream: object = None
    ) -> None:
        """With no `lambda_value`, each element's own value is its rate."""
        target = self._target("fill_poisson", data, (*_WORDS, *_FLOATS))
        if lambda_value is not None and not 0 <= lambda_value < math.inf:
            raise ValueError(f"fill_poisson: the rate cannot be {lambda_value}")
        rate = -1.0 if lambda_value is None else float(lambda_value)
        self._launch(f"poisson_{data.dtype.name}", stream, *target, rate)

    def gen_uniform(self, shape: Extents, dtype: DTypeLike, stream: object = None) -> GPUArray:
        self.fill_uniform(result := GPUArray(shape, dtype), stream)
        return result

    def gen_normal(self, shape: Extents, dtype: DTypeLike, stream: object = None) -> GPUArray:
        self.fill_normal(result := GPUArray(shape, dtype), stream)
        return result

    def gen_log_normal(
        self, shape: Extents, dtype: DTypeLike, mean: float, stddev: float, stream: object = None
    ) -> GPUArray:
        self.fill_log_normal(result := GPUArray(shape, dtype), mean, stddev, stream)
        return result

    def gen_poisson(
        self, shape: Extents, dtype: DTypeLike, lambda_value: float, stream: object = None
    ) -> GPUArray:
        self.fill_poisson(result := GPUArray(shape, dtype), float(lambda_value), stream)
        return result

    def _skip(self, unit: int, i: int, stream: object) -> None:
        self._launch("skip", stream, unit, None, _distance("the distance", i, self._distance_bits))

    def _skip_each(self, unit: int, i: GPUArray, stream: object) -> None:
        def launch(distances: cukiln.Array) -> None:
            self._launch("skip", stream, unit, distances.astype(np.uint64), 0)

        _require_integers("the distances", i, self._count)
        run(stream, launch, i)

    def call_skip_ahead(self, i: int, stream: object = None) -> None:
        """Every generator skips `i` draws."""
        self._skip(_DRAWS, i, stream)

    def call_skip_ahead_array(self, i: GPUArray, stream: object = None) -> None:
        """Each generator skips as many draws as its element of `i` says."""
        self._skip_each(_DRAWS, i, stream)


def _require_integers(name: str, array: GPUArray, count: int, bits: int | None = None) -> GPUArray:
    dtype = require_array(name, array)._contiguous(name).dtype
    if dtype.kind not in "iu" or bits not in (None, 8 * dtype.itemsize):
        raise TypeError(f"{name}: expected {f'{bits}-bit ' if bits else ''}integers, got {dtype}")
    if array.size < count:
        raise ValueError(f"{name}: expected {count} values, got {array.size}")
    return array


class _PseudoRandom(_Generator):
    def __init__(self, seed_getter: Callable[[int], Any] | None = None, offset: int = 0) -> None:
        """`seed_getter(n)` gives an int32 GPUArray, with a seed for each of the `n` generators."""
        count = _usual_count()
        seeds = (seed_getter or seed_getter_unique)(count)
        _require_integers("seed_getter", seeds, count, 32)
        super().__init__(count, seeds, None, _distance("offset", offset))

    def call_skip_ahead_sequence(self, i: int, stream: object = None) -> None:
        self._skip(_SEQUENCES, i, stream)

    def call_skip_ahead_sequence_array(self, i: GPUArray, stream: object = None) -> None:
        self._skip_each(_SEQUENCES, i, stream)


class XORWOWRandomNumberGenerator(_PseudoRandom):
    _macros = ("STATE=curandStateXORWOW",)


class MRG32k3aRandomNumberGenerator(_PseudoRandom):
    _macros = ("STATE=curandStateMRG32k3a", "SUBSEQUENCES")

    def call_skip_ahead_subsequence(self, i: int, stream: object = None) -> None:
        self._skip(_SUBSEQUENCES, i, stream)

    def call_skip_ahead_subsequence_array(self, i: GPUArray, stream: object = None) -> None:
        self._skip_each(_SUBSEQUENCES, i, stream)


class _Sobol(_Generator):
    """There is a generator for each dimension, so an array of (points, dimensions) holds points."""

    _directions: ClassVar[direction_vector_set]

    def __init__(
        self, dir_vector: GPUArray | None, scramble_vector: GPUArray | None, offset: int
    ) -> None:
        bits = self._distance_bits
        if dir_vector is None:
            count = min(_usual_count(), _curand_tables.DIMENSIONS // _THREADS * _THREADS)
            dir_vector = _curand_tables.generate_direction_vectors(count, self._directions)
        count, rest = divmod(_require_integers("dir_vector", dir_vector, bits, bits).size, bits)
        if rest or not dir_vector.flags.c_contiguous:
            raise ValueError(f"dir_vector must have a row of {bits} values for each dimension")
        if scramble_vector is not None:
            _require_integers("scramble_vector", scramble_vector, count, bits)
        elif "SCRAMBLED" in self._macros:
            scramble_vector = getattr(_curand_tables, f"generate_scramble_constants{bits}")(count)
        super().__init__(count, dir_vector, scramble_vector, _distance("offset", offset, bits))


class _PlainSobol(_Sobol):
    def __init__(self, dir_vector: GPUArray | None = None, offset: int = 0) -> None:
        super().__init__(dir_vector, None, offset)


class _ScrambledSobol(_Sobol):
    def __init__(
        self,
        dir_vector: GPUArray | None = None,
        scramble_vector: GPUArray | None = None,
        offset: int = 0,
    ) -> None:
        super().__init__(dir_vector, scramble_vector, offset)


class Sobol32RandomNumberGenerator(_PlainSobol):
    _macros = ("STATE=curandStateSobol32", "SOBOL_BITS=32")
    _directions = direction_vector_set.VECTOR_32
    _distance_bits = 32


class Sobol64RandomNumberGenerator(_PlainSobol):
    _macros = ("STATE=curandStateSobol64", "SOBOL_BITS=64")
    _directions = direction_vector_set.VECTOR_64
    _uniform_dtypes = (*_FLOATS, *_WORDS, "int64", "uint64")


class ScrambledSobol32RandomNumberGenerator(_ScrambledSobol):
    _macros = ("STATE=curandStateScrambledSobol32", "SOBOL_BITS=32", "SCRAMBLED")
    _directions = direction_vector_set.SCRAMBLED_VECTOR_32
    _distance_bits = 32


class ScrambledSobol64RandomNumberGenerator(_ScrambledSobol):
    _macros = ("STATE=curandStateScrambledSobol64", "SOBOL_BITS=64", "SCRAMBLED")
    _directions = direction_vector_set.SCRAMBLED_VECTOR_64
    _uniform_dtypes = Sobol64RandomNumberGenerator._uniform_dtypes
