"""Reductions of whole arrays, or of the elements at some indices. Each gives a 0-d GPUArray."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import cukiln

from ._array_selection import flat
from ._dtypes import dtype_to_ctype
from ._engine import promote, require_array, run
from ._gpu_array import GPUArray
from ._strided import Allocator

__all__ = [
    "all",
    "any",
    "dot",
    "max",
    "min",
    "subset_dot",
    "subset_max",
    "subset_min",
    "subset_sum",
    "sum",
]


def sum(
    a: GPUArray,
    dtype: DTypeLike | None = None,
    stream: object = None,
    allocator: Allocator | None = None,
) -> GPUArray:
    """The total keeps the array's dtype, however narrow that is."""
    own = require_array("sum", a).dtype
    return a._reduce(cukiln.sum, own if dtype is None else dtype, stream, allocator)


def _paired(name: str, a: GPUArray, b: GPUArray) -> tuple[GPUArray, GPUArray]:
    if require_array(name, a).size != require_array(name, b).size:
        raise ValueError(f"{name}: the arrays have {a.size} and {b.size} elements")
    return flat(name, a), flat(name, b)


def _dot_by_position(a: cukiln.Array, b: cukiln.Array, **into: Any) -> None:
    cukiln.dot(a.ravel(), b.ravel(), **into)


def dot(
    a: GPUArray,
    b: GPUArray,
    dtype: DTypeLike | None = None,
    stream: object = None,
    allocator: Allocator | None = None,
) -> GPUArray:
    """The sum of the elements' products, whatever the shapes. Nothing is conjugated."""
    x, y = _paired("dot", a, b)
    dtype = promote(a, b) if dtype is None else dtype
    if a.shape == b.shape and a._order != b._order:
        return a._reduce(_dot_by_position, dtype, stream, allocator, b)
    return x._reduce(cukiln.dot, dtype, stream, allocator, y)


def any(a: GPUArray, stream: object = None, allocator: Allocator | None = None) -> GPUArray:
    return require_array("any", a).any(stream, allocator)


def all(a: GPUArray, stream: object = None, allocator: Allocator | None = None) -> GPUArray:
    return require_array("all", a).all(stream, allocator)


def _require_elements(name: str, array: GPUArray) -> GPUArray:
    if require_array(name, array).size == 0:
        raise ValueError(f"{name}: there are no elements")
    return array


@cache
def _over_floats(what: str, dtype: np.dtype[Any]) -> cukiln.Reduction:
    """As C's fmin and fmax, it passes over a NaN."""
    ctype = dtype_to_ctype(dtype)
    nan = "__int_as_float(0x7fffffff)"
    return cukiln.Reduction(f"{ctype} x", "x", ctype, f"f{what}(a, b)", nan, name=what)


def _extreme(what: str) -> Callable[..., object]:
    def reduce(a: cukiln.Array, dtype: np.dtype[Any], out: cukiln.Array) -> object:
        if dtype.char in "fd":
            return _over_floats(what, dtype)(a, out=out)
        return getattr(cukiln, what)(a, out=out)

    reduce.__name__ = what
    return reduce


_min, _max = _extreme("min"), _extreme("max")


def min(a: GPUArray, stream: object = None) -> GPUArray:
    return _require_elements("min", a)._reduce(_min, a.dtype, stream, None)


def max(a: GPUArray, stream: object = None) -> GPUArray:
    return _require_elements("max", a)._reduce(_max, a.dtype, stream, None)


def _of_subset(
    function: Callable[..., object],
    subset: GPUArray,
    arrays: tuple[GPUArray, ...],
    dtype: DTypeLike | None,
    stream: object,
    allocator: Allocator | None,
) -> GPUArray:
    def total(indices: cukiln.Array, *whole: cukiln.Array, out: cukiln.Array) -> None:
        function(*(array.take(indices) for array in whole), dtype=out.dtype, out=out)

    name = f"subset_{function.__name__}"
    flattened = [flat(name, array) for array in (subset, *arrays)]
    dtype = promote(*arrays) if dtype is None else dtype
    result = GPUArray((), dtype, allocator or arrays[0].allocator)
    run(stream, total, *flattened, out=result)
    return result


def subset_sum(
    subset: GPUArray,
    a: GPUArray,
    dtype: DTypeLike | None = None,
    stream: object = None,
    allocator: Allocator | None = None,
) -> GPUArray:
    return _of_subset(cukiln.sum, subset, (a,), dtype, stream, allocator)


def subset_dot(
    subset: GPUArray,
    a: GPUArray,
    b: GPUArray,
    dtype: DTypeLike | None = None,
    stream: object = None,
    allocator: Allocator | None = None,
) -> GPUArray:
    return _of_subset(cukiln.dot, subset, (a, b), dtype, stream, allocator)


def subset_min(subset: GPUArray, a: GPUArray, stream: object = None) -> GPUArray:
    return _of_subset(_min, _require_elements("subset_min", subset), (a,), None, stream, None)


def subset_max(subset: GPUArray, a: GPUArray, stream: object = None) -> GPUArray:
    return _of_subset(_max, _require_elements("subset_max", subset), (a,), None, stream, None)
