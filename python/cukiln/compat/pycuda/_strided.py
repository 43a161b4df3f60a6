"""The half of GPUArray that launches nothing: its memory, its layout and its views."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

import cukiln
from cukiln import _core

from . import _native
from ._memory import mem_alloc
from .compyte.array import ArrayFlags, c_contiguous_strides, f_contiguous_strides

if TYPE_CHECKING:
    from typing_extensions import Self

Allocator = Callable[[int], Any]
Extents = SupportsIndex | Sequence[SupportsIndex]
Shape = tuple[int, ...]


def to_shape(extents: Any) -> Shape:
    try:
        is_one = not isinstance(extents, tuple) and not np.iterable(extents)
        return (operator.index(extents),) if is_one else tuple(map(operator.index, extents))
    except TypeError:
        raise TypeError(f"expected an integer or a sequence of them, got {extents!r}") from None


def axes_by_stride(array: Any) -> Sequence[int]:
    """The axes of a host or device array, from the slowest in memory to the fastest."""
    axes = range(len(array.shape))
    if array.flags.forc:
        return axes if array.flags.c_contiguous else axes[::-1]
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


def strides_like(array: Any, itemsize: int) -> Shape:
    """Strides that leave no gaps, and keep the order of the array's axes."""
    strides = [0] * len(array.shape)
    for axis in reversed(axes_by_stride(array)):
        strides[axis] = itemsize
        itemsize *= array.shape[axis] or 1
    return tuple(strides)


@lru_cache(maxsize=1024)
def _describe(shape: Shape, dtype: np.dtype[Any], layout: Shape | str) -> dict[str, Any]:
    """The attributes that follow from a layout, which is strides or an order."""
    if min(shape, default=0) < 0:
        raise ValueError(f"the shape {shape} has a negative extent")
    if dtype.hasobject or dtype.itemsize == 0:
        raise TypeError(f"a GPUArray cannot hold elements of dtype {dtype}")
    if isinstance(layout, str):
        if layout not in ("C", "F"):
            raise ValueError(f"order must be 'C' or 'F', not {layout!r}")
        dense = c_contiguous_strides if layout == "C" else f_contiguous_strides
        layout = dense(dtype.itemsize, shape)
    if len(layout) != len(shape):
        raise ValueError(f"the strides {layout} do not go with the shape {shape}")
    size = math.prod(shape)
    return {
        "shape": shape,
        "strides": layout,
        "ndim": len(shape),
        "size": size,
        "mem_size": size,
        "itemsize": dtype.itemsize,
        "nbytes": size * dtype.itemsize,
        "flags": ArrayFlags(SimpleNamespace(shape=shape, strides=layout, dtype=dtype)),
    }


@lru_cache
def _most_blocks(device: cukiln.Device) -> int:
    multiprocessor_count = 16
    return 64 * _native.device_attribute(device, multiprocessor_count)


def splay(n: int, dev: Any = None) -> tuple[tuple[int, int], tuple[int, int, int]]:
    """A grid and a block for a kernel that strides over `n` elements."""
    most = _most_blocks(_native.current_device() if dev is None else dev._device)
    threads = 32 if n <= 32 else 128
    return (max(1, min(int(n + threads - 1) // threads, most)), 1), (threads, 1, 1)


class Strided:
    """Its attributes are plain ones, which a launch reads without running any Python."""

    shape: Shape
    dtype: np.dtype[Any]
    strides: Shape
    ndim: int
    size: int
    mem_size: int
    itemsize: int
    nbytes: int
    flags: ArrayFlags
    allocator: Allocator
    base: Any
    gpudata: Any
    _device: cukiln.Device
    _plain: Callable[
        ..., Any
    ]  # Views and copies are plain GPUArrays, as subclasses take other arguments.

    def __init__(
        self,
        shape: Extents,
        dtype: DTypeLike,
        allocator: Allocator | None = mem_alloc,
        base: object = None,
        gpudata: object = None,
        strides: Sequence[SupportsIndex] | None = None,
        order: Literal["C", "F"] = "C",
    ) -> None:
        own = vars(self)
        own["dtype"] = dtype = np.dtype(dtype)
        own.update(
            _describe(to_shape(shape), dtype, order if strides is None else to_shape(strides))
        )
        own["allocator"] = allocator = mem_alloc if allocator is None else allocator
        if gpudata is None:
            size = self.nbytes if self.flags.forc else self._reach()
            gpudata = allocator(size) if size else 0
        own["base"], own["gpudata"] = base, gpudata
        is_ours = isinstance(gpudata, _native.Memory)
        own["_device"] = self.gpudata._device if is_ours else _native.current_device()

    def _reach(self) -> int:
        """Bytes from the first element to the end of the last."""
        steps = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        if min(steps) < 0:
            raise ValueError(f"a new array cannot have the negative strides {self.strides}")
        return sum(steps) + self.itemsize

    def __setattr__(self, name: str, value: Any) -> None:
        """Programs swap `gpudata` and assign to the layout, so what follows from them is redone."""
        own = vars(self)
        if name == "shape":
            own.update(_describe(to_shape(value), self.dtype, self._contiguous("shape")._order))
        elif name == "strides":
            own.update(_describe(self.shape, self.dtype, to_shape(value)))
        elif name == "dtype":
            seen = self.view(value)
            own.update(_describe(seen.shape, seen.dtype, seen.strides), dtype=seen.dtype)
        else:
            super().__setattr__(name, value)
        if name in ("shape", "strides", "dtype", "gpudata"):
            own.pop("_array", None)

    def _wrap(self) -> cukiln.Array:
        """The same memory for the engine, which takes it to be ready on the current stream."""
        with self._device:
            owner = self.gpudata, self.base  # For a graph to keep.
            return _core._wrap_address(self.ptr, self.shape, self.dtype, self.strides, owner)

    _array = cached_property(_wrap)

    @property
    def ptr(self) -> int:
        return int(self.gpudata)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (self.ptr, False),
            "stream": None,
            "version": 3,
        }

    @property
    def _grid(self) -> tuple[int, int]:
        return splay(self.size)[0]

    @property
    def _block(self) -> tuple[int, int, int]:
        return splay(self.size)[1]

    @property
    def _order(self) -> Literal["C", "F"]:
        return "F" if self.flags.f_contiguous and not self.flags.c_contiguous else "C"

    def _contiguous(self, name: str) -> Self:
        if not self.flags.forc:
            raise RuntimeError(
                f"{name}: only contiguous arrays may be used as arguments to this operation, but "
                f"one has shape {self.shape} and strides {self.strides}. Use a copy."
            )
        return self

    def _flat(self, name: str) -> Self:
        """The elements in the order in which they lie in memory."""
        return self if self._contiguous(name).ndim == 1 else self.ravel()

    def _new_like_me(
        self, dtype: DTypeLike | None = None, order: Literal["C", "F"] | None = None
    ) -> Self:
        dtype = self.dtype if dtype is None else dtype
        return type(self)(self.shape, dtype, self.allocator, order=order or self._order)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def _share(self, address: int, shape: Shape, dtype: np.dtype[Any], **layout: Any) -> Self:
        # Skipping over views keeps a loop of `a = a[1:]` from building a chain of them.
        is_view = type(self.gpudata) is int and isinstance(self.base, Strided)
        base = self.base if is_view else self
        view: Self = self._plain(shape, dtype, self.allocator, base=base, gpudata=address, **layout)
        vars(view)["_device"] = self._device
        return view

    def _adopt(self, view: cukiln.Array) -> Self:
        return self._share(view.address, view.shape, view.dtype, strides=view.strides)

    def _rearranged(self, method: Callable[..., cukiln.Array], *arguments: Any) -> cukiln.Array:
        try:
            return method(*arguments)
        except cukiln.ArgumentError as error:
            raise ValueError(str(error)) from None

    def __getitem__(self, key: object) -> Self:
        return self._adopt(self._array[key])

    def reshape(self, *shape: Extents, order: Literal["C", "F"] = "C") -> Self:
        """A view that lays the same bytes out in `order`, whichever order they were in."""
        extents = to_shape(shape[0] if len(shape) == 1 else shape)
        self._contiguous("reshape")
        if -1 in extents or math.prod(extents) != self.size:
            dense = self._array if self.flags.c_contiguous else self._array.T
            extents = self._rearranged(dense.reshape, extents).shape
        return self._share(self.ptr, extents, self.dtype, order=order)

    def ravel(self) -> Self:
        return self.reshape(self.size)

    def view(self, dtype: DTypeLike | None = None) -> Self:
        """The fastest axis makes up for a change of size."""
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        if self._order == "F":
            return self._adopt(self._rearranged(self._array.T.view, dtype).T)
        return self._adopt(self._rearranged(self._array.view, dtype))

    def squeeze(self) -> Self:
        return self._adopt(self._array.squeeze())

    def transpose(self, axes: Sequence[int] | None = None) -> Self:
        return self._adopt(self._rearranged(self._array.transpose, axes))

    @property
    def T(self) -> Self:
        return self.transpose()
