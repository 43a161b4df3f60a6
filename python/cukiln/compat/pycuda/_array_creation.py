"""New GPUArrays: from the host, from a value, or from other arrays."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

import cukiln

from . import _copies, _native
from ._array_transfers import pointer_of, to_host_array
from ._engine import promote, require_array, run
from ._gpu_array import GPUArray
from ._memory import mem_alloc
from ._strided import Allocator, Extents, strides_like

__all__ = [
    "arange",
    "concatenate",
    "empty",
    "empty_like",
    "ones",
    "ones_like",
    "reshape",
    "stack",
    "to_gpu",
    "to_gpu_async",
    "transpose",
    "zeros",
    "zeros_like",
]

_Order = Literal["C", "F"]
_LikeOrder = Literal["C", "F", "A", "K"]

empty = GPUArray


def _room_for(host: Any, allocator: Allocator | None) -> GPUArray:
    if host.flags.c_contiguous:
        return GPUArray(host.shape, host.dtype, allocator)
    return GPUArray(host.shape, host.dtype, allocator, strides=strides_like(host, host.itemsize))


def to_gpu(ary: object, allocator: Allocator | None = mem_alloc) -> GPUArray:
    """The axes keep their order in memory."""
    host = to_host_array("to_gpu", ary)
    result = _room_for(host, allocator)
    result.set(host)
    return result


def to_gpu_async(
    ary: object, allocator: Allocator | None = mem_alloc, stream: object = None
) -> GPUArray:
    host = to_host_array("to_gpu_async", ary)
    result = _room_for(host, allocator)
    result.set_async(host, stream)
    return result


def _cleared(dense: GPUArray) -> GPUArray:
    """Unlike `fill`, this serves structs too."""
    if dense.nbytes:
        _copies.memset_d8(pointer_of(dense), 0, dense.nbytes)
    return dense


def zeros(
    shape: Extents,
    dtype: DTypeLike = np.float64,
    allocator: Allocator | None = mem_alloc,
    order: _Order = "C",
) -> GPUArray:
    return _cleared(GPUArray(shape, dtype, allocator, order=order))


def ones(
    shape: Extents,
    dtype: DTypeLike = np.float64,
    allocator: Allocator | None = mem_alloc,
    order: _Order = "C",
) -> GPUArray:
    return GPUArray(shape, dtype, allocator, order=order).fill(np.ones((), dtype))


def empty_like(other_ary: Any, dtype: DTypeLike | None = None, order: _LikeOrder = "K") -> GPUArray:
    """`other_ary` may be a NumPy array."""
    if not isinstance(other_ary, np.ndarray):
        require_array("empty_like", other_ary)
    dtype = np.dtype(other_ary.dtype if dtype is None else dtype)
    allocator = getattr(other_ary, "allocator", None)
    if order == "K":
        strides = strides_like(other_ary, dtype.itemsize)
        return GPUArray(other_ary.shape, dtype, allocator, strides=strides)
    if order == "A":
        order = "F" if other_ary.flags.f_contiguous and not other_ary.flags.c_contiguous else "C"
    return GPUArray(other_ary.shape, dtype, allocator, order=order)


def zeros_like(other_ary: Any, dtype: DTypeLike | None = None, order: _LikeOrder = "K") -> GPUArray:
    return _cleared(empty_like(other_ary, dtype, order))


def ones_like(other_ary: Any, dtype: DTypeLike | None = None, order: _LikeOrder = "K") -> GPUArray:
    result = empty_like(other_ary, dtype, order)
    return result.fill(np.ones((), result.dtype))


def arange(*bounds: Any, dtype: DTypeLike | None = None, **named: Any) -> GPUArray:
    """`[start,] stop[, step]`, by position or name. A dtype may come last."""
    if bounds and dtype is None and isinstance(bounds[-1], np.dtype | type | str):
        bounds, dtype = bounds[:-1], bounds[-1]
    names = ("stop",) if len(bounds) == 1 and "stop" not in named else ("start", "stop", "step")
    given = dict(zip(names, bounds, strict=False), **named)
    if len(given) != len(bounds) + len(named) or not {"stop"} <= set(given) <= {
        "start",
        "stop",
        "step",
    }:
        raise ValueError("arange takes stop, or start and stop, or start, stop and step")
    if given.get("step") == 0:
        raise ValueError("arange: the step cannot be 0")
    with _native.current_device():
        values = run(
            None, cukiln.arange, given.get("start", 0), given["stop"], given.get("step", 1), dtype
        )
    result = GPUArray(values.shape, values.dtype)
    run(None, cukiln.Array.fill, result, values)
    return result


def _to_axis(name: str, axis: int, ndim: int) -> int:
    if not -ndim <= axis < ndim:
        raise ValueError(f"{name}: there is no axis {axis} in a {ndim}-d result")
    return axis % ndim


def _require_arrays(name: str, arrays: Sequence[GPUArray]) -> list[GPUArray]:
    found = [require_array(name, array) for array in arrays]
    if not found:
        raise ValueError(f"{name} needs at least one array")
    return found


def concatenate(
    arrays: Sequence[GPUArray], axis: int = 0, allocator: Allocator | None = None
) -> GPUArray:
    arrays = _require_arrays("concatenate", arrays)
    first = arrays[0]
    axis = _to_axis("concatenate", axis, first.ndim)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for array in arrays:
        if (array.ndim, array.shape[:axis], array.shape[axis + 1 :]) != (first.ndim, before, after):
            raise ValueError(
                f"concatenate: the shapes {first.shape} and {array.shape} may differ only along "
                f"axis {axis}"
            )
    shape = (*before, sum(array.shape[axis] for array in arrays), *after)
    result = GPUArray(shape, promote(*arrays), allocator or first.allocator)
    run(None, lambda *parts, out: cukiln.concatenate(parts, axis, out), *arrays, out=result)
    return result


def stack(
    arrays: Sequence[GPUArray], axis: int = 0, allocator: Allocator | None = None
) -> GPUArray:
    arrays = _require_arrays("stack", arrays)
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise ValueError(f"stack: the arrays must have one shape, but have {sorted(shapes)}")
    axis = _to_axis("stack", axis, arrays[0].ndim + 1)
    return concatenate([array[(*[slice(None)] * axis, None)] for array in arrays], axis, allocator)


def transpose(a: GPUArray, axes: Sequence[int] | None = None) -> GPUArray:
    return require_array("transpose", a).transpose(axes)


def reshape(a: GPUArray, *shape: Extents, order: _Order = "C") -> GPUArray:
    return require_array("reshape", a).reshape(*shape, order=order)
