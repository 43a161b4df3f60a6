"""Device arrays and pinned host arrays, as Numba spells them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

import cukiln
from cukiln import Array
from cukiln.cuda._streams import chosen_stream

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

__all__ = [
    "DeviceNDArray",
    "as_cuda_array",
    "device_array",
    "device_array_like",
    "from_cuda_array_interface",
    "is_cuda_array",
    "pinned",
    "pinned_array",
    "pinned_array_like",
    "to_device",
]

_Extents = SupportsIndex | Sequence[SupportsIndex]
_Shape = tuple[int, ...]


class DeviceNDArray(Array):
    """A `cukiln.Array` with Numba's methods.

    Those that take a stream fall back on the array's own `stream`. Given one, a copy from or to
    pinned memory runs in the background; with none, it is done on return.
    """

    stream: object = 0

    def __new__(
        cls, shape: _Extents, strides: _Extents | None, dtype: DTypeLike, stream: object = 0
    ) -> DeviceNDArray:
        return device_array(shape, dtype, strides, stream=stream)

    def __init__(self, *arguments: object, **keywords: object) -> None:
        """`__new__` has made the array, since `Array` has no constructor."""

    def __copy__(self) -> DeviceNDArray:
        return _wrap(self.copy(), self.stream)

    def __deepcopy__(self, memo: object, /) -> DeviceNDArray:
        return self.__copy__()

    def is_c_contiguous(self) -> bool:
        return self.is_contiguous

    def is_f_contiguous(self) -> bool:
        return _reversed_axes(self).is_contiguous

    @property
    def flags(self) -> dict[str, bool]:
        return {"C_CONTIGUOUS": self.is_c_contiguous(), "F_CONTIGUOUS": self.is_f_contiguous()}

    @property
    def alloc_size(self) -> int:
        """The bytes that the array spans, with any gaps."""
        return _span(self.shape, self.strides, self.dtype)[1]

    def bind(self, stream: object = 0) -> DeviceNDArray:
        """The same memory with another default stream."""
        return _wrap(self, stream)

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: object = 0) -> NDArray[Any]:
        """Copies into `ary`, or else into a new NumPy array of the same order, and returns that."""
        if ary is None:
            ary = np.empty(self.shape, self.dtype, "F" if _is_fortran_only(self) else "C")
        elif not isinstance(ary, np.ndarray):
            raise cukiln.ArgumentError(
                f"copy_to_host takes a NumPy array, not {type(ary).__name__}"
            )
        stream = stream or self.stream
        ours, theirs = _match("copy_to_host", self, np.asarray(ary))
        with _using(stream, self):
            ours.download(theirs, wait=not stream)
        return ary

    def copy_to_device(self, ary: object, stream: object = 0) -> None:
        """Fills the array from a host or device array of its dtype and shape."""
        stream = stream or self.stream
        with _using(stream, self):
            if is_cuda_array(ary):
                ours, theirs = _match("copy_to_device", self, cukiln.asarray(ary))
                ours.fill(theirs.to_device(ours.device))
            else:
                ours, theirs = _match("copy_to_device", self, np.asarray(ary))
                ours.upload(theirs, wait=not stream)

    def getitem(self, item: object, stream: object = 0) -> Any:
        """A view, or a NumPy scalar for one element. One record is a view with no axes."""
        stream = stream or self.stream
        view = self._select(item)
        keeps_axes = any(part is ... for part in (item if isinstance(item, tuple) else [item]))
        if view.ndim != 0 or view.dtype.names is not None or keeps_axes:
            return _wrap(view, stream)
        with _using(stream, self):
            return view.numpy()[()]

    def setitem(self, key: object, value: object, stream: object = 0) -> None:
        """Sets the selected elements. The value is broadcast and converted, as in NumPy."""
        view = self._select(key)
        with _using(stream or self.stream, self):
            view.fill(value if is_cuda_array(value) else np.asarray(value, view.dtype))

    def __getitem__(self, key: object) -> Any:
        return self.getitem(key)

    def __setitem__(self, key: object, values: object) -> None:
        self.setitem(key, values)

    def reshape(self, *shape: _Extents, order: str = "C") -> DeviceNDArray:
        """A view with this shape if there is one, or else a copy."""
        extents = _to_shape(shape[0] if len(shape) == 1 else shape)
        if order not in ("C", "F", "A"):
            raise ValueError(f"the order is 'C', 'F' or 'A', and not {order!r}")
        with _using(self.stream):
            if order == "F" or (order == "A" and _is_fortran_only(self)):
                return _wrap(_reversed_axes(self).reshape(extents[::-1]).T, self.stream)
            return _wrap(super().reshape(extents), self.stream)

    def ravel(self, order: str = "C", stream: object = 0) -> DeviceNDArray:
        """A flat view if there is one, or else a copy."""
        return self.bind(stream or self.stream).reshape(self.size, order=order)

    def transpose(self, *axes: _Extents | None) -> DeviceNDArray:
        """The transpose in C order, as Numba gives it. That is a copy unless it already lies so."""
        view = super().transpose(*axes)
        with _using(self.stream):
            return _wrap(view if view.is_contiguous else view.copy(), self.stream)

    @property
    def T(self) -> DeviceNDArray:
        return self.transpose()

    def squeeze(self, axis: _Extents | None = None, stream: object = 0) -> DeviceNDArray:
        return _wrap(super().squeeze(axis), stream or self.stream)

    def view(self, dtype: DTypeLike | None = None) -> DeviceNDArray:
        return _wrap(super().view(dtype), self.stream)

    def split(self, section: int, stream: object = 0) -> Iterator[DeviceNDArray]:
        """Views of `section` elements each. The last may have fewer."""
        if self.ndim != 1:
            raise ValueError(f"split takes an array with one axis, but this has {self.ndim}")
        if section < 1:
            raise ValueError(f"a section has at least one element, and not {section}")
        starts = range(0, self.size, section)
        return (self.getitem(slice(start, start + section), stream) for start in starts)

    def _select(self, key: object) -> Array:
        if not isinstance(key, str):
            return super().__getitem__(key)
        fields = self.dtype.fields
        if fields is None or key not in fields:
            raise KeyError(f"{self.dtype} has no field {key!r}")
        field, offset = fields[key][:2]
        inner = _dense_strides(field.shape, field.base, reversed(range(field.ndim)))
        return self._strided(self.shape + field.shape, self.strides + inner, offset, field.base)


def to_device(
    obj: object, stream: object = 0, copy: bool = True, to: DeviceNDArray | None = None
) -> DeviceNDArray:
    """A copy of a host array on the current device, in the same order, or in `to`.

    Without `copy` it holds garbage. With no `to`, what is already on a device is shared.
    """
    if to is None:
        if is_cuda_array(obj):
            return obj if isinstance(obj, DeviceNDArray) else as_cuda_array(obj)
        obj = np.asarray(obj)
        order = "F" if obj.flags.fnc else "C"
        to = device_array(obj.shape, obj.dtype, order=order, stream=stream)
    if copy:
        to.copy_to_device(obj, stream)
    return to


def device_array(
    shape: _Extents,
    dtype: DTypeLike = np.float64,
    strides: _Extents | None = None,
    order: str = "C",
    stream: object = 0,
) -> DeviceNDArray:
    """An array of garbage on the current device. `strides` are in bytes, and override `order`."""
    with _using(stream):
        if strides is None and order == "C":
            return _wrap(cukiln.empty(_to_shape(shape), dtype), stream)
        shape, dtype, strides = _lay_out(shape, dtype, strides, order)
        offset, size = _span(shape, strides, dtype)
        return _wrap(cukiln.empty(size, np.uint8)._strided(shape, strides, offset, dtype), stream)


def device_array_like(ary: object, stream: object = 0) -> DeviceNDArray:
    """A device array of garbage with the shape, dtype and order of axes of `ary`, and no gaps."""
    return device_array(*_layout_like(ary), stream=stream)


def pinned_array(
    shape: _Extents,
    dtype: DTypeLike = np.float64,
    strides: _Extents | None = None,
    order: str = "C",
) -> NDArray[Any]:
    """A NumPy array of garbage in page-locked memory, which copies in the background."""
    shape, dtype, strides = _lay_out(shape, dtype, strides, order)
    if dtype.hasobject:
        raise cukiln.ArgumentError("pinned memory cannot hold Python objects")
    offset, size = _span(shape, strides, dtype)
    return np.ndarray(shape, dtype, cukiln.pinned_empty(size, np.uint8), offset, strides)


def pinned_array_like(ary: object) -> NDArray[Any]:
    """A pinned array of garbage with the shape, dtype and order of axes of `ary`, and no gaps."""
    return pinned_array(*_layout_like(ary))


@contextmanager
def pinned(*arylist: NDArray[Any]) -> Iterator[None]:
    """Page-locks NumPy arrays for a `with` block, whose end waits for the device."""
    for ary in arylist:
        if not isinstance(ary, np.ndarray) or not ary.flags.forc:
            raise cukiln.ArgumentError("pinned takes contiguous NumPy arrays")
    with ExitStack() as undo:
        for ary in arylist:
            if ary.nbytes != 0:
                undo.callback(cukiln._core._Pin(ary.ctypes.data, ary.nbytes).release)
        undo.callback(cukiln.device().synchronize)
        yield


def is_cuda_array(obj: object) -> bool:
    """Whether `obj` is a `cukiln.Array` or has a `__cuda_array_interface__`."""
    return isinstance(obj, Array) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    """Shares another library's device array. With `sync`, work on it follows that library's."""
    if not is_cuda_array(obj):
        raise cukiln.ArgumentError(
            f"a {type(obj).__name__} has no __cuda_array_interface__. Copy it with to_device."
        )
    if sync or isinstance(obj, Array):
        return _wrap(cukiln.asarray(obj), obj.stream if isinstance(obj, DeviceNDArray) else 0)
    return from_cuda_array_interface(obj.__cuda_array_interface__, obj, sync=False)


def from_cuda_array_interface(
    desc: Mapping[str, Any], owner: object = None, sync: bool = True
) -> DeviceNDArray:
    """Shares the memory that a `__cuda_array_interface__` describes, and keeps `owner` alive."""
    interface = {**desc, "stream": desc.get("stream") if sync else None}
    offer = SimpleNamespace(__cuda_array_interface__=interface, owner=owner)
    if str(desc.get("typestr")).startswith("|V") and "descr" in desc:
        offer.dtype = np.lib.format.descr_to_dtype(desc["descr"])
    return _wrap(cukiln.asarray(offer), 0)


def _wrap(array: Array, stream: object) -> DeviceNDArray:
    wrapped = array._as(DeviceNDArray)
    if stream:
        wrapped.stream = stream
    return wrapped


def _using(stream: object, array: Array | None = None) -> AbstractContextManager[object]:
    chosen = chosen_stream(stream)
    if chosen is not None and array is not None and chosen.device != array.device:
        raise cukiln.ArgumentError(
            f"the array is on {array.device.id}, but the stream is on {chosen.device.id}. "
            "Make the stream while the array's device is current."
        )
    return chosen or nullcontext()


def _reversed_axes(array: Array) -> Array:
    return Array.transpose(array)


def _is_fortran_only(array: Array) -> bool:
    return not array.is_contiguous and _reversed_axes(array).is_contiguous


def _match(copy: str, ours: Array, theirs: Any) -> tuple[Array, Any]:
    """Views of both sides of a copy with one shape, turned so that ours is contiguous if it can."""
    if ours.dtype != theirs.dtype:
        raise cukiln.ArgumentError(
            f"{copy}: the array's dtype is {ours.dtype}, but the other's is {theirs.dtype}"
        )
    kind = Array if isinstance(theirs, Array) else np.ndarray
    left, right = Array.squeeze(ours), kind.squeeze(theirs)
    if left.shape != right.shape:
        raise ValueError(
            f"{copy}: the array's shape is {ours.shape}, but the other's is {theirs.shape}"
        )
    return (left.T, right.T) if _is_fortran_only(left) else (left, right)


def _to_shape(extents: Any) -> _Shape:
    try:
        return tuple(map(operator.index, extents if np.iterable(extents) else [extents]))
    except TypeError:
        raise cukiln.ArgumentError(f"a shape or strides are integers, not {extents!r}") from None


def _dense_strides(shape: _Shape, dtype: np.dtype[Any], fastest_first: Iterable[int]) -> _Shape:
    strides = [0] * len(shape)
    step = dtype.itemsize
    for axis in fastest_first:
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def _lay_out(
    extents: _Extents, spelling: DTypeLike, steps: _Extents | None, order: str
) -> tuple[_Shape, np.dtype[Any], _Shape]:
    shape, dtype = _to_shape(extents), np.dtype(spelling)
    if min(shape, default=0) < 0:
        raise cukiln.ArgumentError(f"a shape cannot have the negative extent {min(shape)}")
    if steps is not None:
        strides = _to_shape(steps)
        if len(strides) != len(shape):
            raise ValueError(f"the strides {strides} do not fit the shape {shape}")
        return shape, dtype, strides
    if order not in ("C", "F"):
        raise ValueError(f"the order is 'C' or 'F', and not {order!r}")
    axes = range(len(shape))
    return shape, dtype, _dense_strides(shape, dtype, axes if order == "F" else reversed(axes))


def _layout_like(ary: object) -> tuple[_Shape, np.dtype[Any], _Shape | None]:
    like = cukiln.asarray(ary) if is_cuda_array(ary) else np.asarray(ary)
    if like.is_contiguous if isinstance(like, Array) else like.flags.c_contiguous:
        return like.shape, like.dtype, None
    axes = sorted(range(like.ndim), key=lambda axis: (abs(like.strides[axis]), -axis))
    return like.shape, like.dtype, _dense_strides(like.shape, like.dtype, axes)


def _span(shape: _Shape, strides: _Shape, dtype: np.dtype[Any]) -> tuple[int, int]:
    """How far into an array's memory its first element lies, and the bytes of that memory."""
    if 0 in shape:
        return 0, 0
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + dtype.itemsize
