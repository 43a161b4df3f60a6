"""NumPy arrays over pinned, registered, aligned and managed memory. Their `.base` is its owner."""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._enums import mem_attach_flags
from ._errors import LogicError
from ._memory import DeviceAllocation, collecting_garbage

__all__ = [
    "AlignedHostAllocation",
    "HostAllocation",
    "HostPointer",
    "ManagedAllocation",
    "ManagedAllocationOrStub",
    "PagelockedHostAllocation",
    "RegisteredHostMemory",
    "aligned_empty",
    "aligned_empty_like",
    "aligned_zeros",
    "aligned_zeros_like",
    "managed_empty",
    "managed_empty_like",
    "managed_zeros",
    "managed_zeros_like",
    "pagelocked_empty",
    "pagelocked_empty_like",
    "pagelocked_zeros",
    "pagelocked_zeros_like",
    "register_host_memory",
]

Shape: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Array: TypeAlias = NDArray[Any]


class HostPointer(_native.Memory):
    def get_device_pointer(self) -> int:
        return _native.host_device_address(self)


class PagelockedHostAllocation(HostPointer):
    def get_flags(self) -> int:
        return _native.host_flags(self)

    def free(self) -> None:
        """Its arrays must not be touched afterwards."""
        self._release("pagelocked_host_allocation::free")


class AlignedHostAllocation(HostPointer):
    _storage: Array

    def free(self) -> None:
        """Its arrays must not be touched afterwards."""
        self._release("aligned_host_allocation::free")
        del self._storage


class RegisteredHostMemory(HostPointer):
    base: Array

    def unregister(self) -> None:
        self._release("registered_host_memory::free")

    def __del__(self) -> None:
        if not self._is_released:  # Now, while `base` still holds the memory.
            self.unregister()


class ManagedAllocation(DeviceAllocation):
    def get_device_pointer(self) -> int:
        return int(self)

    def attach(self, mem_flags: int, stream: object = None) -> None:
        _native.attach(self, mem_flags, stream)


HostAllocation = PagelockedHostAllocation
ManagedAllocationOrStub = ManagedAllocation


def make_array(
    allocate: Callable[[int], _native.Memory], shape: Shape, dtype: DTypeLike, order: str
) -> Array:
    dtype = np.dtype(dtype)
    extents = [operator.index(extent) for extent in np.atleast_1d(np.asarray(shape, object))]
    if any(extent < 0 for extent in extents):
        raise ValueError("negative dimensions are not allowed")
    if dtype.hasobject:
        raise TypeError("a device cannot read an array of Python objects")
    return allocate(math.prod(extents) * dtype.itemsize)._make_array(extents, dtype, order)


def order_of(array: Array) -> Literal["C", "F"]:
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"


def _zeroed(array: Array) -> Array:
    array.ravel("K").view(np.uint8).fill(0)
    return array


def pagelocked_empty(shape: Shape, dtype: DTypeLike, order: str = "C", mem_flags: int = 0) -> Array:
    def allocate(size: int) -> _native.Memory:
        return collecting_garbage(_native.allocate_pinned, HostAllocation, size, mem_flags)

    return make_array(allocate, shape, dtype, order)


def pagelocked_zeros(shape: Shape, dtype: DTypeLike, order: str = "C", mem_flags: int = 0) -> Array:
    return _zeroed(pagelocked_empty(shape, dtype, order, mem_flags))


def pagelocked_empty_like(array: Array, mem_flags: int = 0) -> Array:
    return pagelocked_empty(array.shape, array.dtype, order_of(array), mem_flags)


def pagelocked_zeros_like(array: Array, mem_flags: int = 0) -> Array:
    return _zeroed(pagelocked_empty_like(array, mem_flags))


def aligned_empty(shape: Shape, dtype: DTypeLike, order: str = "C", alignment: int = 4096) -> Array:
    if alignment <= 0 or alignment & (alignment - 1):
        raise LogicError(
            "aligned_malloc failed: invalid argument - alignment must be a power of two"
        )

    def allocate(size: int) -> _native.Memory:
        storage = np.empty(size + alignment, np.uint8)
        start = storage.ctypes.data
        memory = _native.borrow(AlignedHostAllocation, start + -start % alignment, size)
        memory._storage = storage
        return memory

    return make_array(allocate, shape, dtype, order)


def aligned_zeros(shape: Shape, dtype: DTypeLike, order: str = "C", alignment: int = 4096) -> Array:
    return _zeroed(aligned_empty(shape, dtype, order, alignment))


def aligned_empty_like(array: Array, alignment: int = 4096) -> Array:
    return aligned_empty(array.shape, array.dtype, order_of(array), alignment)


def aligned_zeros_like(array: Array, alignment: int = 4096) -> Array:
    return _zeroed(aligned_empty_like(array, alignment))


def managed_empty(shape: Shape, dtype: DTypeLike, order: str = "C", mem_flags: int = 0) -> Array:
    """The driver refuses flags of 0, so they stand for `mem_attach_flags.GLOBAL`."""

    def allocate(size: int) -> _native.Memory:
        flags = mem_flags or mem_attach_flags.GLOBAL
        return collecting_garbage(_native.allocate_managed, ManagedAllocation, size, flags)

    return make_array(allocate, shape, dtype, order)


def managed_zeros(shape: Shape, dtype: DTypeLike, order: str = "C", mem_flags: int = 0) -> Array:
    return _zeroed(managed_empty(shape, dtype, order, mem_flags))


def managed_empty_like(array: Array, mem_flags: int = 0) -> Array:
    return managed_empty(array.shape, array.dtype, order_of(array), mem_flags)


def managed_zeros_like(array: Array, mem_flags: int = 0) -> Array:
    return _zeroed(managed_empty_like(array, mem_flags))


def register_host_memory(ary: Array, flags: int = 0) -> Array:
    """Pins an array where it lies, for as long as the view that this returns lives."""
    address, size = _native.locate_buffer(ary, False)
    memory = _native.register(RegisteredHostMemory, address, size, flags)
    memory.base = ary
    view = memory._make_array(ary.shape, ary.dtype, order_of(ary))
    if not ary.flags.writeable:
        view.flags.writeable = False
    return view
