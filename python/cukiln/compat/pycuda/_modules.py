"""Loaded code."""

import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn, TypeAlias

import cukiln

from . import _errors, _native
from ._dead import refuse_reference
from ._functions import Function

__all__ = ["Module", "module_from_buffer", "module_from_file"]

MessageHandler: TypeAlias = Callable[[bool, str, str], object]


class Module:
    """A `cukiln.Module` on the device that is current when this is made."""

    def __init__(self, module: cukiln.Module) -> None:
        self._module = module
        self._device = _native.current_device()
        self._warn = _warning_once()

    def get_function(self, name: str) -> Function:
        """By its symbol, or by its name in the source."""
        return Function(self._module, os.fsdecode(name), self._device, self._warn)

    def get_global(self, name: str) -> tuple[int, int]:
        """A variable's address and size in bytes."""
        return _native.find_global(self._module, os.fsdecode(name), self._device)

    def get_texref(self, name: str) -> NoReturn:
        refuse_reference("cuModuleGetTexRef")

    def get_surfref(self, name: str) -> NoReturn:
        refuse_reference("cuModuleGetSurfRef")


def _warning_once() -> Callable[[str], None]:
    """Programs call get_function before every launch, so a module remembers what was said."""
    said = set()

    def warn(message: str) -> None:
        if message not in said:
            warnings.warn(message, stacklevel=2)
            said.add(message)

    return warn


def load_failure(routine: str, error: cukiln.Error) -> _errors.Error:
    """What PyCUDA raises for an image that the core has refused."""
    cause = str(error)
    if any(sign in cause for sign in ("NO_BINARY_FOR_GPU", "machine code", "runs plain PTX")):
        wording = "no kernel image is available for execution on the device"
        return _errors.RuntimeError(f"{routine} failed: {wording} - {cause}")
    is_ptx = "does not load" in cause and "INVALID_IMAGE" not in cause
    wording = "a PTX JIT compilation failed" if is_ptx else "device kernel image is invalid"
    return _errors.LogicError(f"{routine} failed: {wording} - {cause}")


def _load(routine: str, image: bytes) -> Module:
    try:
        with _native.current_device():
            return Module(cukiln.load(image))
    except cukiln.CompileError as error:
        raise load_failure(routine, error) from None


def module_from_buffer(
    buffer: bytes,
    options: Iterable[tuple[int, int]] = (),
    message_handler: MessageHandler | None = None,
) -> Module:
    """Loads PTX, a cubin or a fatbin. The options would only tune the driver's compiler."""
    image = buffer.encode() if isinstance(buffer, str) else memoryview(buffer).tobytes()
    try:
        module = _load("cuModuleLoadDataEx", image)
    except _errors.Error as error:
        if message_handler is not None:
            message_handler(False, "", str(error))
        raise
    if message_handler is not None:
        message_handler(True, "", "")
    return module


def module_from_file(filename: str | os.PathLike[str]) -> Module:
    try:
        image = Path(os.fsdecode(filename)).read_bytes()
    except OSError as error:
        raise _errors.RuntimeError(f"cuModuleLoad failed: file not found - {error}") from None
    return _load("cuModuleLoad", image)
