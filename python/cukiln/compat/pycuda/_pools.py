"""Pools of device and pinned memory."""

import sys
import traceback
from typing import SupportsIndex, TextIO

from numpy.typing import DTypeLike

from . import _native
from ._host_memory import Array, HostPointer, Shape, make_array
from ._memory import collecting_garbage, to_size

__all__ = [
    "DeviceMemoryPool",
    "PageLockedAllocator",
    "PageLockedMemoryPool",
    "PooledDeviceAllocation",
    "PooledHostAllocation",
    "bitlog2",
]


def bitlog2(n: SupportsIndex) -> int:
    return max(to_size(n).bit_length() - 1, 0)


class PooledDeviceAllocation(_native.Memory):
    def free(self) -> None:
        self._release("pooled_device_allocation::free")

    def __len__(self) -> int:
        return self._nbytes


class PooledHostAllocation(HostPointer):
    def free(self) -> None:
        self._release("pooled_host_allocation::free")

    def __len__(self) -> int:
        return self._nbytes


class _Pool(_native.Pool):
    @property
    def held_blocks(self) -> int:
        return self._usage()[0]

    @property
    def active_blocks(self) -> int:
        return self._usage()[1]

    @property
    def managed_bytes(self) -> int:
        return self._usage()[2]

    @property
    def active_bytes(self) -> int:
        return self._usage()[3]


class DeviceMemoryPool(_Pool):
    def __init__(self) -> None:
        super().__init__(None)

    def allocate(self, size: SupportsIndex) -> PooledDeviceAllocation:
        return collecting_garbage(self._allocate, PooledDeviceAllocation, to_size(size))


class PageLockedAllocator:
    def __init__(self, flags: int = 0) -> None:
        self.flags = flags


class PageLockedMemoryPool(_Pool):
    def __init__(self, allocator: PageLockedAllocator | None = None) -> None:
        super().__init__(allocator.flags if allocator else 0)

    def allocate(self, shape: Shape, dtype: DTypeLike, order: str = "C") -> Array:
        def allocate(size: int) -> _native.Memory:
            return collecting_garbage(self._allocate, PooledHostAllocation, size)

        return make_array(allocate, shape, dtype, order)


class DebugMemoryPool(DeviceMemoryPool):
    """Logs each allocation with its caller, and if `interactive`, waits for Enter."""

    def __init__(self, interactive: bool = True, logfile: TextIO | None = None) -> None:
        super().__init__()
        self.interactive, self.logfile = interactive, logfile or sys.stdout

    def allocate(self, size: SupportsIndex) -> PooledDeviceAllocation:
        ours = __file__.rpartition("_pools")[0]
        caller = next(f for f in traceback.extract_stack()[::-1] if not f.filename.startswith(ours))
        print(
            f"Allocating {to_size(size)} bytes at {caller.filename}:{caller.lineno}, with "
            f"{self.active_blocks} blocks active, {self.held_blocks} held and "
            f"{_native.memory_info()[0]} bytes free",
            file=self.logfile,
        )
        if self.interactive:
            input("[Enter]")
        return super().allocate(size)
