"""The GPUArray class: its transfers, operators and methods."""

from __future__ import annotations

from collections.abc import Callable
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

import cukiln

from . import _array_transfers, _native
from ._dead import refuse_reference
from ._engine import apply, promote, promote_arrays, require_array, run, to_operand
from ._strided import Allocator, Strided, strides_like

if TYPE_CHECKING:
    from typing_extensions import Self

_PICKLE_VERSION = 1

_Operator = Callable[["GPUArray", object], "GPUArray"]


def _quotient_dtype(*operands: object) -> np.dtype[Any]:
    dtype = promote(*operands)
    return dtype if dtype.kind not in "iub" else np.dtype(np.float64)


def _real_dtype(array: GPUArray) -> np.dtype[Any]:
    return np.empty(0, array.dtype).real.dtype


def _operator(
    function: Callable[..., object],
    dtype: Callable[..., DTypeLike] = promote,
    *,
    reflected: bool = False,
    in_place: bool = False,
) -> _Operator:
    def method(self: GPUArray, other: object) -> Any:
        operand = to_operand(other)
        if operand is None:
            if isinstance(other, np.ndarray):
                require_array(function.__name__, other)  # type: ignore[type-var]
            return NotImplemented
        operands = (operand, self) if reflected else (self, operand)
        return apply(function, operands, dtype, self if in_place else None)

    return method


@cukiln.fuse
def _mul_add(a: Any, x: Any, b: Any, y: Any) -> Any:
    return a * x + b * y


class GPUArray(Strided):
    """An array at `gpudata`, or else in what `allocator` gives for a count of bytes."""

    # NumPy's numbers and arrays leave an operation with one of these to us.
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def set(self, ary: object, async_: bool = False, stream: object = None) -> None:
        _array_transfers.upload(self, ary, stream, wait=not async_)

    def set_async(self, ary: object, stream: object = None) -> None:
        self.set(ary, True, stream)

    def get(
        self,
        ary: NDArray[Any] | None = None,
        pagelocked: bool = False,
        async_: bool = False,
        stream: object = None,
    ) -> NDArray[Any]:
        if ary is None:
            ary = _array_transfers.host_array_like(self, pagelocked)
        _array_transfers.download(self, ary, stream, wait=not async_)
        return ary

    def get_async(self, stream: object = None, ary: NDArray[Any] | None = None) -> NDArray[Any]:
        return self.get(ary, async_=True, stream=stream)

    def __getstate__(self) -> tuple[int, NDArray[Any]]:
        return _PICKLE_VERSION, self.get()

    def __setstate__(self, state: tuple[int, NDArray[Any]]) -> None:
        if state[0] != _PICKLE_VERSION:
            raise UnpicklingError(
                f"the GPUArray is in format {state[0]}, which needs a later cukiln"
            )
        host = state[1]
        Strided.__init__(self, host.shape, host.dtype, strides=strides_like(host, host.itemsize))
        self.set(host)

    def __str__(self) -> str:
        return str(self.get())

    def __repr__(self) -> str:
        return repr(self.get())

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"an array of shape {self.shape} has no truth value. Use any() or all()."
            )
        return bool(self.get())

    def __setitem__(self, key: object, value: Any) -> None:
        target = self[key]
        if not isinstance(value, GPUArray | np.ndarray) or value.ndim == 0:
            target.fill(value)
        elif (value.shape, value.dtype) != (target.shape, target.dtype):
            raise ValueError(
                f"cannot assign shape {value.shape} and dtype {value.dtype} to shape "
                f"{target.shape} and dtype {target.dtype}"
            )
        elif isinstance(value, np.ndarray):
            target.set(value)
        else:
            run(None, cukiln.Array.fill, target, value)

    def fill(self, value: object, stream: object = None) -> Self:
        is_record = self.dtype.kind == "V" and isinstance(value, np.ndarray | np.void | tuple)
        operand = np.asarray(value, self.dtype) if is_record else to_operand(value)
        if operand is None or getattr(operand, "shape", ()) != ():
            raise TypeError(f"fill: expected one value, got {type(value).__name__}")
        run(stream, cukiln.Array.fill, self, operand)
        return self

    def copy(self) -> Self:
        strides = strides_like(self, self.itemsize)
        result: Self = self._plain(self.shape, self.dtype, self.allocator, strides=strides)
        run(None, cukiln.Array.fill, result, self)
        return result

    def astype(self, dtype: DTypeLike, stream: object = None) -> Self:
        result = self._new_like_me(np.dtype(dtype))
        run(stream, cukiln.Array.fill, result, self)
        return result

    def reverse(self, stream: object = None) -> Self:
        """The elements from the last in memory to the first."""
        backwards = self._flat("reverse")[::-1]
        result = self._new_like_me()
        run(stream, cukiln.Array.fill, result._flat("reverse"), backwards)
        return result

    def _part(self, which: str) -> Self:
        result = self._new_like_me(_real_dtype(self))
        run(None, getattr(cukiln, which), self, out=result)
        return result

    @property
    def real(self) -> Self:
        return self._part("real") if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Self:
        return self._part("imag") if self.dtype.kind == "c" else self._new_like_me().fill(0)

    def conj(self, out: GPUArray | None = None) -> GPUArray:
        if self.dtype.kind != "c" and out is None:
            return self
        result: GPUArray = apply(cukiln.conj, (self,), out=out)
        return result

    conjugate = conj

    def mul_add(
        self,
        selffac: object,
        other: GPUArray,
        otherfac: object,
        add_timer: Callable[[int, Callable[[], float]], object] | None = None,
        stream: object = None,
        out: GPUArray | None = None,
    ) -> GPUArray:
        """`selffac * self + otherfac * other` in one pass.

        `add_timer` is given the count of operations, and a function that gives their seconds.
        """
        # As Python's numbers, the factors do not widen the arrays' dtype.
        a, b = (x.item() if isinstance(x, np.generic) else x for x in (selffac, otherfac))
        operands = a, self, b, require_array("mul_add", other)
        start = _native.Event().record(stream) if add_timer else None
        result: GPUArray = apply(_mul_add, operands, promote_arrays, out, stream, "mul_add")
        if add_timer and start:
            end = _native.Event().record(stream)
            add_timer(3 * result.size, lambda: end.synchronize().time_since(start) / 1000)
        return result

    def _reduce(
        self,
        function: Callable[..., object],
        dtype: DTypeLike,
        stream: object,
        allocator: Allocator | None,
        *others: GPUArray,
    ) -> GPUArray:
        self._contiguous(function.__name__)
        result = GPUArray((), dtype, allocator or self.allocator)
        run(stream, function, self, *others, dtype=result.dtype, out=result)
        return result

    def any(self, stream: object = None, allocator: Allocator | None = None) -> GPUArray:
        return self._reduce(cukiln.any, np.bool_, stream, allocator)

    def all(self, stream: object = None, allocator: Allocator | None = None) -> GPUArray:
        return self._reduce(cukiln.all, np.bool_, stream, allocator)

    def bind_to_texref(self, *_: object, **__: object) -> NoReturn:
        refuse_reference("bind_to_texref")

    def bind_to_texref_ext(self, *_: object, **__: object) -> NoReturn:
        refuse_reference("bind_to_texref_ext")

    def __pos__(self) -> Self:
        return self

    def __neg__(self) -> GPUArray:
        result: GPUArray = apply(cukiln.negative, (self,))
        return result

    def __abs__(self) -> GPUArray:
        result: GPUArray = apply(cukiln.abs, (self,), _real_dtype)
        return result

    def __itruediv__(self, other: object) -> GPUArray:
        if self.dtype.kind in "iub":
            raise TypeError(f"an array of {self.dtype} cannot hold a quotient. Write `a = a / b`.")
        return self._divide_in_place(other)

    __add__ = _operator(cukiln.add)
    __radd__ = _operator(cukiln.add, reflected=True)
    __iadd__ = _operator(cukiln.add, in_place=True)
    __sub__ = _operator(cukiln.subtract)
    __rsub__ = _operator(cukiln.subtract, reflected=True)
    __isub__ = _operator(cukiln.subtract, in_place=True)
    __mul__ = _operator(cukiln.multiply)
    __rmul__ = _operator(cukiln.multiply, reflected=True)
    __imul__ = _operator(cukiln.multiply, in_place=True)
    __truediv__ = _operator(cukiln.divide, _quotient_dtype)
    __rtruediv__ = _operator(cukiln.divide, _quotient_dtype, reflected=True)
    _divide_in_place = _operator(cukiln.divide, in_place=True)
    __floordiv__ = _operator(cukiln.floor_divide)
    __rfloordiv__ = _operator(cukiln.floor_divide, reflected=True)
    __ifloordiv__ = _operator(cukiln.floor_divide, in_place=True)
    __pow__ = _operator(cukiln.power)
    __rpow__ = _operator(cukiln.power, reflected=True)
    __ipow__ = _operator(cukiln.power, in_place=True)

    # These give 0 and 1 in the arrays' own dtype, since programs multiply by them.
    __eq__ = _operator(cukiln.equal, promote_arrays)  # type: ignore[assignment]
    __ne__ = _operator(cukiln.not_equal, promote_arrays)  # type: ignore[assignment]
    __lt__ = _operator(cukiln.less, promote_arrays)
    __le__ = _operator(cukiln.less_equal, promote_arrays)
    __gt__ = _operator(cukiln.greater, promote_arrays)
    __ge__ = _operator(cukiln.greater_equal, promote_arrays)


# Pickles and tracebacks should name the module that programs import it from.
GPUArray.__module__ = f"{__package__}.gpuarray"

Strided._plain = GPUArray
_native.set_array_class(GPUArray)
