"""Functions that choose among elements: by a condition, or by index."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import cukiln

from ._engine import apply, find_leader, promote, require_array, run
from ._gpu_array import GPUArray
from ._strided import Allocator, Extents

__all__ = [
    "if_positive",
    "logical_and",
    "logical_not",
    "logical_or",
    "maximum",
    "minimum",
    "multi_put",
    "multi_take",
    "multi_take_put",
    "take",
    "where",
]

_Arrays = Sequence[GPUArray]


@cukiln.fuse
def _if_positive(criterion: Any, then: Any, otherwise: Any) -> Any:
    return cukiln.where(criterion > 0, then, otherwise)


def _branches_dtype(_: object, *branches: object) -> np.dtype[Any]:
    return promote(*branches)


def if_positive(
    criterion: GPUArray,
    then_: object,
    else_: object,
    out: GPUArray | None = None,
    stream: object = None,
) -> GPUArray:
    operands = criterion, then_, else_
    result: GPUArray = apply(_if_positive, operands, _branches_dtype, out, stream, "if_positive")
    return result


def where(
    criterion: GPUArray,
    then_: object,
    else_: object,
    out: GPUArray | None = None,
    stream: object = None,
) -> GPUArray:
    """`then_` wherever the criterion is not zero."""
    result: GPUArray = apply(cukiln.where, (criterion, then_, else_), _branches_dtype, out, stream)
    return result


@cukiln.fuse
def _lesser(a: Any, b: Any) -> Any:
    return cukiln.where((a < b) | (b != b), a, b)  # As C's fmin, which passes over a NaN.


@cukiln.fuse
def _greater(a: Any, b: Any) -> Any:
    return cukiln.where((a > b) | (b != b), a, b)


def _first_arrays_dtype(*operands: object) -> np.dtype[Any]:
    return next(x.dtype for x in operands if isinstance(x, GPUArray))


def minimum(a: object, b: object, out: GPUArray | None = None, stream: object = None) -> GPUArray:
    result: GPUArray = apply(_lesser, (a, b), _first_arrays_dtype, out, stream, "minimum")
    return result


def maximum(a: object, b: object, out: GPUArray | None = None, stream: object = None) -> GPUArray:
    result: GPUArray = apply(_greater, (a, b), _first_arrays_dtype, out, stream, "maximum")
    return result


def _logical(
    function: Callable[..., object],
    operands: Sequence[object],
    out: GPUArray | None,
    allocator: Allocator | None,
) -> GPUArray:
    if out is None:
        leader = find_leader(function.__name__, operands)
        out = GPUArray(leader.shape, np.bool_, allocator or leader.allocator, order=leader._order)
    apply(function, operands, out=out)
    return out


def logical_and(
    x1: object, x2: object, /, out: GPUArray | None = None, *, allocator: Allocator | None = None
) -> GPUArray:
    return _logical(cukiln.logical_and, (x1, x2), out, allocator)


def logical_or(
    x1: object, x2: object, /, out: GPUArray | None = None, *, allocator: Allocator | None = None
) -> GPUArray:
    return _logical(cukiln.logical_or, (x1, x2), out, allocator)


def logical_not(
    x: object, /, out: GPUArray | None = None, *, allocator: Allocator | None = None
) -> GPUArray:
    return _logical(cukiln.logical_not, (x,), out, allocator)


def flat(name: str, array: GPUArray) -> GPUArray:
    return require_array(name, array)._flat(name)


def take(
    a: GPUArray, indices: GPUArray, out: GPUArray | None = None, stream: object = None
) -> GPUArray:
    """An index counts elements as they lie in memory. The result has the indices' shape."""
    source, shape = flat("take", a), require_array("take", indices).shape
    if out is None:
        out = GPUArray(shape, a.dtype, a.allocator, order=indices._order)
    elif require_array("take", out).shape != shape:
        raise ValueError(f"take: the indices have shape {shape}, but out has {out.shape}")
    run(stream, cukiln.take, source, indices, out=out)
    return out


def _one_for_each(name: str, what: str, values: Sequence[Any], arrays: _Arrays) -> list[Any]:
    if len(values) != len(arrays):
        raise ValueError(f"{name}: there are {len(arrays)} arrays, but {what} has {len(values)}")
    return list(values)


def multi_take(
    arrays: _Arrays, indices: GPUArray, out: _Arrays | None = None, stream: object = None
) -> list[GPUArray]:
    outs = [None] * len(arrays) if out is None else _one_for_each("multi_take", "out", out, arrays)
    return [take(a, indices, into, stream) for a, into in zip(arrays, outs, strict=True)]


def _destinations(
    name: str, arrays: _Arrays, shape: Extents | None, out: _Arrays | None
) -> list[GPUArray]:
    if out is not None:
        return _one_for_each(name, "out", out, arrays)
    if shape is None:
        raise ValueError(f"{name} needs either dest_shape or out")
    return [GPUArray(shape, require_array(name, a).dtype, a.allocator) for a in arrays]


def multi_put(
    arrays: _Arrays,
    dest_indices: GPUArray,
    dest_shape: Extents | None = None,
    out: _Arrays | None = None,
    stream: object = None,
) -> list[GPUArray]:
    """`out[k][dest_indices[i]] = arrays[k][i]`. Other elements of a new result are garbage."""
    name = "multi_put"
    places, outs = flat(name, dest_indices), _destinations(name, arrays, dest_shape, out)
    for array in arrays:
        if flat(name, array).size < places.size:
            raise ValueError(f"{name}: there are {places.size} indices for {array.size} values")
    for array, into in zip(arrays, outs, strict=True):
        run(stream, cukiln.put, flat(name, into), places, flat(name, array))
    return outs


def _take_put(
    into: cukiln.Array, places: cukiln.Array, values: cukiln.Array, picks: cukiln.Array, offset: int
) -> None:
    into.put(places, values.take(picks.astype(np.int64) + offset if offset else picks))


def multi_take_put(
    arrays: _Arrays,
    dest_indices: GPUArray,
    src_indices: GPUArray,
    dest_shape: Extents | None = None,
    out: _Arrays | None = None,
    stream: object = None,
    src_offsets: Sequence[int] | None = None,
) -> list[GPUArray]:
    """`out[k][dest_indices[i]] = arrays[k][src_indices[i] + src_offsets[k]]`."""
    name = "multi_take_put"
    places, picks = flat(name, dest_indices), flat(name, src_indices)
    if places.size != picks.size:
        raise ValueError(
            f"{name}: there are {places.size} dest_indices, but {picks.size} src_indices"
        )
    offsets = [0] * len(arrays) if src_offsets is None else src_offsets
    offsets = _one_for_each(name, "src_offsets", offsets, arrays)
    outs = _destinations(name, arrays, dest_shape, out)
    for array, into, offset in zip(arrays, outs, offsets, strict=True):
        run(stream, _take_put, flat(name, into), places, flat(name, array), picks, int(offset))
    return outs
