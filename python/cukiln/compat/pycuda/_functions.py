"""Kernels and their host arguments. The calls themselves are in C++."""

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from . import _native
from ._dead import refuse_reference
from ._enums import function_attribute
from ._memory import DeviceAllocation, mem_alloc

__all__ = ["ArgumentHandler", "Function", "In", "InOut", "Out"]


class ArgumentHandler:
    """A host array that a launch copies. Its device memory is kept for the next launch."""

    def __init__(self, ary: Any) -> None:
        self.array = ary
        # A small array's first launch leaves its address in a parcel, and the parcel's owner.
        self._memory: DeviceAllocation | tuple[int, object] | None = None

    @property
    def dev_alloc(self) -> DeviceAllocation | None:
        if isinstance(self._memory, tuple):
            self._parcel, own = self._memory, mem_alloc(self.array.nbytes)
            _native.copy("cuMemcpyDtoD", None, True, own, self._parcel[0], self.array.nbytes)
            self._memory = own
        return self._memory

    @dev_alloc.setter
    def dev_alloc(self, memory: DeviceAllocation | None) -> None:
        self._memory = memory

    def get_device_alloc(self) -> DeviceAllocation:
        if self.dev_alloc is None:
            try:
                size = self.array.nbytes
            except AttributeError:
                name = type(self.array).__name__
                raise TypeError(f"In, Out and InOut take a NumPy array, not {name}") from None
            self.dev_alloc = mem_alloc(size or 1)
        return self.dev_alloc

    def pre_call(self, stream: object) -> None:
        pass

    def post_call(self, stream: object) -> None:
        pass


class In(ArgumentHandler):
    def pre_call(self, stream: object) -> None:
        _native.upload("cuMemcpyHtoD", stream, True, self.get_device_alloc(), self.array)


class Out(ArgumentHandler):
    def post_call(self, stream: object) -> None:
        _native.download("cuMemcpyDtoH", stream, True, self.array, self.get_device_alloc())


class InOut(In, Out):
    pass


_native.set_handler_classes(ArgumentHandler, In, Out, InOut)


def _format_for(kind: object) -> str:
    if isinstance(kind, str):
        return kind
    if isinstance(kind, np.dtype):
        return f"{kind.itemsize}s" if kind.char == "V" else kind.char
    is_number = isinstance(kind, type) and issubclass(kind, np.number)
    return np.dtype(kind if is_number else np.uintp).char  # type: ignore[call-overload,no-any-return]


class Function(_native.Function):
    """A kernel. Every `function_attribute` reads as a property."""

    @property
    def arg_format(self) -> str:
        return self._arg_format

    @arg_format.setter
    def arg_format(self, text: str) -> None:
        self._set_format(text)
        self._arg_format = text

    def prepare(self, arg_types: str | Iterable[object], texrefs: object = None) -> "Function":
        """Takes a `struct` format, or NumPy types; any other item stands for a pointer."""
        if texrefs:
            refuse_reference("texrefs")
        self.arg_format = "".join(map(_format_for, arg_types))
        return self

    def prepared_timed_call(
        self, grid: Any, block: Any, *args: object, shared_size: int = 0
    ) -> Callable[[], float]:
        """Gives a function that waits for the kernel and returns its seconds."""
        with self._device:
            start, end = _native.Event(), _native.Event()
        start.record()
        self.prepared_call(grid, block, *args, shared_size=shared_size)
        end.record()
        return lambda: end.synchronize().time_since(start) / 1000

    def param_set_texref(self, texref: object) -> NoReturn:
        refuse_reference("param_set_texref")


class _Attribute:
    """Unlike a property, it gives way to an attribute that a program sets on a function."""

    def __init__(self, which: int) -> None:
        self._which = which

    def __get__(self, function: Function | None, _: object = None) -> object:
        return self if function is None else function.get_attribute(self._which)


# A __getattr__ would do, but would slow down every look-up of `prepared_call`.
for _name, _which in function_attribute.names.items():
    setattr(Function, _name, _Attribute(_which))
    setattr(Function, _name.lower(), _Attribute(_which))
