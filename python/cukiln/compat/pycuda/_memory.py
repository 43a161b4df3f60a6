"""Device memory."""

import gc
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar

from . import _errors, _native
from ._enums import ipc_mem_flags

__all__ = [
    "DeviceAllocation",
    "IPCMemoryHandle",
    "PointerHolderBase",
    "mem_alloc",
    "mem_alloc_like",
    "mem_alloc_pitch",
    "mem_get_address_range",
    "mem_get_info",
    "mem_get_ipc_handle",
]

_Memory = TypeVar("_Memory", bound=_native.Memory)

mem_get_info = _native.memory_info
mem_get_address_range = _native.address_range
mem_get_ipc_handle = _native.export_ipc


def to_size(value: SupportsIndex) -> int:
    size = operator.index(value)
    if not 0 <= size < 1 << 64:
        raise OverflowError(f"a size cannot be {size}")
    return size


def collecting_garbage(
    allocate: Callable[..., _Memory], kind: type[_Memory], *arguments: int
) -> _Memory:
    """Memory that only a reference cycle holds must not make an allocation fail."""
    try:
        return allocate(kind, *arguments)
    except _errors.MemoryError:
        gc.collect()
    return allocate(kind, *arguments)


def _view_memory(pointer: SupportsIndex, size: int, offset: int = 0) -> memoryview:
    """The memory as a buffer, for libraries such as MPI that can tell a device address."""
    return _native.view_memory(operator.index(pointer) + offset, to_size(size))


class DeviceAllocation(_native.Memory):
    """Freed with its last reference. `int()` gives its address, which keeps nothing alive."""

    as_buffer = _view_memory

    def free(self) -> None:
        self._release("device_allocation::free")


class PointerHolderBase:
    """A subclass defines `get_pointer`, and is then taken wherever a device address is."""

    as_buffer = _view_memory

    def get_pointer(self) -> SupportsIndex:
        raise NotImplementedError(f"{type(self).__name__} must define get_pointer()")

    def __index__(self) -> int:
        return operator.index(self.get_pointer())

    __int__ = __index__


class IPCMemoryHandle(PointerHolderBase):
    """Another process's allocation."""

    def __init__(self, handle: bytes, flags: int = ipc_mem_flags.LAZY_ENABLE_PEER_ACCESS) -> None:
        self._memory = _native.open_ipc(_native.Memory, handle, flags)

    def get_pointer(self) -> SupportsIndex:
        return self._memory

    def close(self) -> None:
        self._memory._release("ipc_mem_handle::close")


def mem_alloc(bytes: SupportsIndex) -> DeviceAllocation:
    return collecting_garbage(_native.allocate, DeviceAllocation, to_size(bytes))


def mem_alloc_like(ary: Any) -> DeviceAllocation:
    return mem_alloc(ary.nbytes)


def mem_alloc_pitch(width: int, height: int, access_size: int) -> tuple[DeviceAllocation, int]:
    sizes = to_size(width), to_size(height), to_size(access_size)
    memory = collecting_garbage(_native.allocate_pitched, DeviceAllocation, *sizes)
    return memory, memory._nbytes // sizes[1]
