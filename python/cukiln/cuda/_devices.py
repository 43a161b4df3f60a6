"""Finding, choosing and waiting for devices, as Numba spells it."""

from __future__ import annotations

import operator
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, SupportsIndex, overload

import cukiln
from cukiln._driver_names import device_attributes

__all__ = [
    "close",
    "current_context",
    "defer_cleanup",
    "detect",
    "get_current_device",
    "gpus",
    "is_available",
    "list_devices",
    "select_device",
    "synchronize",
]


@dataclass(frozen=True, repr=False)
class Device:
    """A GPU, or the CPU device. `with` makes it current for this thread.

    It has the driver's attributes under their own names, such as `WARP_SIZE`.
    """

    _device: cukiln.Device

    @property
    def id(self) -> int:
        """Its position in `gpus`."""
        return int(self._device.id.partition(":")[2]) if self._device.is_gpu else 0

    @property
    def name(self) -> str:
        return self._device.name

    @property
    def compute_capability(self) -> tuple[int, int]:
        return self._device.compute_capability

    def __getattr__(self, name: str) -> int:
        number = device_attributes().get(name)
        if number is None:
            raise AttributeError(f"a device has no attribute {name!r}")
        return self._device._attribute(number)

    def __enter__(self) -> Device:
        self._device.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._device.__exit__(*exception)

    def __repr__(self) -> str:
        return f"<CUDA device {self.id} {self.name!r}>"


class DeviceList(Sequence[Device]):
    """The GPUs, or one CPU device alone while that is the current one."""

    @property
    def current(self) -> Device:
        return get_current_device()

    @property
    def lst(self) -> list[Device]:
        current = cukiln.device()
        return [Device(each) for each in (cukiln.gpus() if current.is_gpu else [current])]

    def __len__(self) -> int:
        return len(self.lst)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Device: ...
    @overload
    def __getitem__(self, index: slice) -> list[Device]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Device | list[Device]:
        devices = self.lst
        if not isinstance(index, slice) and not -len(devices) <= operator.index(index) < len(
            devices
        ):
            raise IndexError(f"there is no device {index}, only {devices}")
        return devices[index]

    def __repr__(self) -> str:
        return ", ".join(map(repr, self.lst))


class MemoryInfo(NamedTuple):
    free: int
    total: int


@dataclass(frozen=True)
class Context:
    """A device's primary context, the only kind that cukiln uses."""

    device: Device

    def get_memory_info(self) -> MemoryInfo:
        """The device's memory, in bytes."""
        return MemoryInfo(self.device._device.free_memory, self.device._device.total_memory)

    def synchronize(self) -> None:
        """Waits for all work on the device."""
        self.device._device.synchronize()


class _Selection(threading.local):
    """What `select_device` has made current for a thread."""

    device: Device | None = None

    def replace(self, device: Device | None) -> None:
        if self.device is not None:
            self.device.__exit__()
        self.device = None if device is None else device.__enter__()


_selection = _Selection()
gpus = DeviceList()


def is_available() -> bool:
    """Whether kernels can run, on a GPU or on the CPU device. Never raises."""
    try:
        cukiln.device()
        cukiln._core._compiler_release()
    except cukiln.Error:
        return False
    return True


def detect() -> bool:
    """Prints the devices, or why there are none, and says whether kernels can run."""
    try:
        devices = gpus.lst
        cukiln._core._compiler_release()
    except cukiln.Error as error:
        print(f"Kernels cannot run: {error}")
        return False
    print(f"Found {len(devices)} CUDA device{'' if len(devices) == 1 else 's'}")
    for device in devices:
        major, minor = device.compute_capability
        memory = device._device.total_memory / 2**30
        print(f"{device.id}: {device.name}, compute capability {major}.{minor}, {memory:.1f} GiB")
    return True


def list_devices() -> DeviceList:
    """The same as `gpus`."""
    return gpus


def get_current_device() -> Device:
    """The device that this thread's arrays and launches go to."""
    return Device(cukiln.device())


def select_device(device_id: SupportsIndex) -> Device:
    """Makes `gpus[device_id]` current for this thread, until `close` or the next selection."""
    device = gpus[device_id]
    _selection.replace(device)
    return device


def current_context(devnum: SupportsIndex | None = None) -> Context:
    """The current device's context, after selecting device `devnum` if that is given."""
    return Context(get_current_device() if devnum is None else select_device(devnum))


def synchronize() -> None:
    """Waits for all work on the current device."""
    cukiln.synchronize()


def close() -> None:
    """Waits for the device and undoes `select_device`.

    Arrays and kernels stay valid, since other libraries share the context.
    """
    try:
        cukiln.synchronize()
    finally:
        _selection.replace(None)


@contextmanager
def defer_cleanup() -> Iterator[None]:
    """Changes nothing: an array's memory is always released behind its work, with no wait."""
    yield
