"""Devices, and contexts that keep PyCUDA's stack rules but all stand for the primary one."""

import operator
import threading
from contextlib import suppress
from typing import Any

import cukiln

from . import _native
from ._enums import compute_mode, device_attribute, func_cache, shared_config
from ._errors import LogicError

__all__ = ["Context", "Device"]


class Device:
    """A device by its ordinal or PCI bus id. Every `device_attribute` reads as a property."""

    def __init__(self, which: int | str | cukiln.Device) -> None:
        if isinstance(which, str):
            which = _native.device_at_pci_id(which)
        elif not isinstance(which, cukiln.Device):
            which = _native.device_at(operator.index(which))
        self._device = which

    @staticmethod
    def count() -> int:
        return _native.device_count()

    def name(self) -> str:
        return self._device.name

    def pci_bus_id(self) -> str:
        return _native.pci_bus_id(self._device)

    def compute_capability(self) -> tuple[int, int]:
        return self._device.compute_capability

    def total_memory(self) -> int:
        return self._device.total_memory

    def get_attribute(self, attribute: int) -> int:
        value = _native.device_attribute(self._device, attribute)
        return compute_mode(value) if attribute == device_attribute.COMPUTE_MODE else value

    def get_attributes(self) -> dict[device_attribute, int]:
        """All that this driver knows."""
        known = {}
        for attribute in sorted(device_attribute.values.values(), key=str):
            with suppress(LogicError):
                known[attribute] = self.get_attribute(attribute)
        return known

    def __getattr__(self, name: str) -> int:
        if name.upper() not in device_attribute.names:
            raise AttributeError(f"'Device' object has no attribute {name!r}")
        return self.get_attribute(device_attribute.names[name.upper()])

    def make_context(self, flags: int = 0) -> "Context":
        """A context that has been pushed."""
        if flags:
            _native.set_context_flags(self._device, flags)
        context = Context(self._device, is_primary=False)
        context.push()
        return context

    def retain_primary_context(self) -> "Context":
        """A context that has not been pushed."""
        return Context(self._device, is_primary=True)

    def can_access_peer(self, dev: "Device") -> bool:
        return _native.can_access_peer(self._device, dev._device)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._device == other._device

    def __hash__(self) -> int:
        return hash(self._device)

    def __repr__(self) -> str:
        return repr(self._device)


class _Stack(threading.local):
    """It holds nothing that needs releasing, so a thread may end with contexts still on it."""

    def __init__(self) -> None:
        self.contexts: list[Context] = []

    def top(self) -> "Context | None":
        while self.contexts and self.contexts[-1]._is_detached:
            self.pop()
        return self.contexts[-1] if self.contexts else None

    def pop(self) -> None:
        _native.pop_context(self.contexts.pop()._device)


_stack = _Stack()


class Context:
    """Static methods act on this thread's device, with or without a context pushed."""

    def __init__(self, device: cukiln.Device, *, is_primary: bool) -> None:
        self._device = device
        self._identity = device if is_primary else object()
        self._is_detached = False
        self.handle = _native.context_handle(device)

    def push(self) -> None:
        if self._is_detached:
            raise LogicError("cuCtxPushCurrent failed: invalid device context - it was detached")
        _native.push_context(self._device)
        _stack.contexts.append(self)

    @staticmethod
    def pop() -> None:
        if _stack.top() is None:
            raise LogicError(
                "context::pop failed: invalid device context - cannot pop non-current context"
            )
        _stack.pop()
        _stack.top()

    def detach(self) -> None:
        if self._is_detached:
            raise LogicError(
                "context::detach failed: invalid device context - "
                "cannot detach from invalid context"
            )
        self._is_detached = True
        _stack.top()

    @staticmethod
    def attach(flags: int = 0) -> "Context":
        """Pushes the context that another library has made current."""
        device = _native.device_of_driver_context()
        if device is None:
            raise LogicError("cuCtxAttach failed: invalid device context - none is current")
        context = Context(device, is_primary=True)
        if below := _stack.top():
            context._identity = below._identity if below._device == device else device
        context.push()
        return context

    @staticmethod
    def get_current() -> "Context | None":
        return _stack.top()

    @staticmethod
    def get_device() -> Device:
        return Device(_native.current_device())

    def get_api_version(self) -> int:
        return _native.context_version(self._device)

    synchronize = staticmethod(_native.synchronize)
    get_limit = staticmethod(_native.get_limit)
    set_limit = staticmethod(_native.set_limit)
    set_cache_config = staticmethod(_native.set_cache_config)
    set_shared_config = staticmethod(_native.set_shared_config)

    @staticmethod
    def get_cache_config() -> func_cache:
        return func_cache(_native.get_cache_config())

    @staticmethod
    def get_shared_config() -> shared_config:
        return shared_config(_native.get_shared_config())

    @staticmethod
    def enable_peer_access(peer: "Context", flags: int = 0) -> None:
        _native.set_peer_access(peer._device, flags)

    @staticmethod
    def disable_peer_access(peer: "Context") -> None:
        _native.set_peer_access(peer._device, None)

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Context) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)
