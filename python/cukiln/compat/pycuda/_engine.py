"""Calls into cukiln's array engine, with PyCUDA's arrays, streams and errors."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

import cukiln

from . import _errors
from ._strided import Strided

_Result = TypeVar("_Result")
_Array = TypeVar("_Array", bound=Strided)

_NUMBERS = (int, float, complex, np.number, np.bool_)


def to_stream(stream: object) -> cukiln.Stream:
    if isinstance(stream, cukiln.Stream):
        return stream
    if isinstance(stream, int | np.integer):  # `borrow` would take it for a raw handle.
        raise TypeError(f"expected a stream or None, got {stream!r}")
    return cukiln.Stream.borrow(stream)


def run(
    stream: object, function: Callable[..., _Result], *given: object, **keywords: Any
) -> _Result:
    """Calls `function` on the stream, with an Array for each GPUArray, `out` included."""
    out = keywords.get("out")
    try:
        if stream is None:
            if out is not None:
                keywords["out"] = out._array
            return function(*[x._array if isinstance(x, Strided) else x for x in given], **keywords)
        # The engine would order a cached view behind the default stream, and so behind every other.
        with to_stream(stream):
            if out is not None:
                keywords["out"] = out._wrap()
            return function(
                *[x._wrap() if isinstance(x, Strided) else x for x in given], **keywords
            )
    except cukiln.CompileError as error:
        raise _errors.CompileError("compilation failed", ["nvrtc"], "", str(error)) from None
    except cukiln.OutOfMemoryError as error:
        raise _errors.MemoryError(f"cuMemAlloc failed: out of memory - {error}") from None
    except cukiln.KernelFault as error:
        raise _errors.LogicError(f"cuLaunchKernel failed: {error}") from None
    except cukiln.SetupError as error:
        if " was lost" not in str(error):
            raise
        raise _errors.LogicError(f"cuLaunchKernel failed: {error}") from None
    except cukiln.LaunchError as error:
        raise _errors.LaunchError(f"cuLaunchKernel failed: {error}") from None


def require_array(name: str, value: _Array) -> _Array:
    if not isinstance(value, Strided):
        hint = " Copy it to the device with to_gpu." if isinstance(value, np.ndarray) else ""
        raise TypeError(f"{name}: expected a GPUArray, got {type(value).__name__}.{hint}")
    return value


def to_operand(value: object) -> Any:
    """A GPUArray or a number, or else None. What `get` gives for a 0-d array is a number."""
    if isinstance(value, Strided):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    return value if isinstance(value, _NUMBERS) else None


@lru_cache(maxsize=1024)
def _promote(*kinds: Any) -> np.dtype[Any]:
    # Zero makes NumPy 1 treat Python's numbers as NumPy 2 does.
    return np.result_type(*(kind if isinstance(kind, np.dtype) else kind[0](0) for kind in kinds))


def promote(*operands: Any) -> np.dtype[Any]:
    # A bare `float` would be the same key as the dtype float64, to which it is equal.
    return _promote(*[x.dtype if hasattr(x, "dtype") else (_python_kind(x),) for x in operands])


def promote_arrays(*operands: object) -> np.dtype[Any]:
    """Numbers count for nothing."""
    return promote(*(x for x in operands if isinstance(x, Strided)))


def _python_kind(number: object) -> type:
    return next(kind for kind in (float, bool, int, complex) if isinstance(number, kind))


def find_leader(name: str, operands: Iterable[Any]) -> Any:
    """The array whose shape, order and allocator the result takes."""
    leader = None
    for x in operands:
        if not isinstance(x, Strided):
            continue
        if leader is None or (x.ndim and not leader.ndim):
            leader = x
        elif x.ndim and x.shape != leader.shape:
            raise NotImplementedError(
                f"{name}: the shapes {leader.shape} and {x.shape} differ, and only a 0-d array is "
                "broadcast"
            )
        x._contiguous(name)
    if leader is None:
        raise TypeError(f"{name}: at least one operand must be a GPUArray")
    return leader


def apply(
    function: Callable[..., object],
    operands: Iterable[object],
    dtype: Callable[..., DTypeLike] = promote,
    out: Any = None,
    stream: object = None,
    name: str = "",
) -> Any:
    """An elementwise function by PyCUDA's rules. `dtype` maps the operands to a new result's."""
    name = name or function.__name__
    known = []
    for given in operands:
        known.append(to_operand(given))
        if known[-1] is None:
            require_array(name, given)  # type: ignore[type-var]
    leader = find_leader(name, known)
    if out is None:
        out = leader._new_like_me(dtype(*known))
    elif require_array(name, out)._contiguous(name).shape != leader.shape:
        raise ValueError(f"{name}: the result has shape {leader.shape}, but out has {out.shape}")
    # The engine stores a fraction in an integer only if it is asked to. PyCUDA does as C does.
    if out.dtype.kind in "iub" and promote(*known).kind != "c":
        function = _converting(name, function, out.dtype)
    run(stream, function, *known, out=out)
    return out


@lru_cache(maxsize=256)
def _converting(name: str, function: Callable[..., Any], dtype: np.dtype[Any]) -> cukiln.fuse:
    def converted(*operands: object) -> object:
        return function(*operands).astype(dtype)

    converted.__name__ = name  # For errors and profilers.
    return cukiln.fuse(converted)
