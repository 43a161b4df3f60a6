"""Linking ready-made code, which the core does when all of it has been added."""

import os
from collections.abc import Iterable
from pathlib import Path

import cukiln
from cukiln._core import _LinkInput

from . import _errors, _native
from ._enums import jit_input_type, jit_option
from ._modules import MessageHandler, Module, load_failure

__all__ = ["Linker"]

# The other options say how the driver's own compiler is to work, and cannot change a result.
_VALUED = {"MAX_REGISTERS": "-maxrregcount={}"}
_FLAGS = {"GENERATE_DEBUG_INFO": "-G", "GENERATE_LINE_INFO": "-lineinfo", "LTO": "-dlto"}
_SWITCHES = {"FTZ": "-ftz", "PREC_DIV": "-prec-div", "PREC_SQRT": "-prec-sqrt", "FMA": "-fmad"}


def _translate(options: Iterable[tuple[int, int]]) -> list[str]:
    given = dict(options)

    def chosen(table: dict[str, str]) -> list[tuple[str, int]]:
        keys = {getattr(jit_option, name): spelling for name, spelling in table.items()}
        return [(spelling, given[key]) for key, spelling in keys.items() if key in given]

    return [
        *(spelling.format(int(value)) for spelling, value in chosen(_VALUED)),
        *(flag for flag, is_on in chosen(_FLAGS) if is_on),
        *(f"{switch}={'true' if is_on else 'false'}" for switch, is_on in chosen(_SWITCHES)),
    ]


class Linker:
    """Collects code, and links it for the context that is current at `link_module`.

    An input's content tells what it is, since for the CPU device a "cubin" that was compiled here
    is PTX. The device runtime and libdevice are added where they are called.
    """

    def __init__(
        self,
        message_handler: MessageHandler | None = None,
        options: Iterable[tuple[int, int]] | None = None,
        log_verbose: bool = False,
    ) -> None:
        self._handler = message_handler
        self._options = _translate(options or ())
        self._inputs: list[_LinkInput] = []

    def add_data(self, data: bytes | str, input_type: int, name: str = "unknown") -> None:
        _require_input_type("cuLinkAddData", input_type)
        code = data.encode() if isinstance(data, str) else memoryview(data).tobytes()
        self._inputs.append(_LinkInput(code, name=None if name == "unknown" else os.fsdecode(name)))

    def add_file(self, filename: str | os.PathLike[str], input_type: int) -> None:
        _require_input_type("cuLinkAddFile", input_type)
        file = Path(os.fsdecode(filename))
        if file.name == "libcudadevrt.a":
            return  # The core has the one that suits its compiler, wherever a program expects it.
        try:
            self._inputs.append(_LinkInput(file.read_bytes(), name=file))
        except OSError as error:
            raise _errors.RuntimeError(f"cuLinkAddFile failed: file not found - {error}") from None

    def link_module(self) -> Module:
        try:
            with _native.current_device():
                linked = cukiln.link(self._inputs, options=self._options)
                module = Module(linked)
        except (cukiln.CompileError, cukiln.ArgumentError) as error:
            if self._handler is not None:
                self._handler(False, "", str(error))
            raise load_failure("cuLinkComplete", error) from None
        if self._handler is not None:
            self._handler(True, linked.log, "")
        return module


def _require_input_type(routine: str, input_type: int) -> None:
    if input_type not in jit_input_type.values:
        problem = f"{input_type!r} is not a jit_input_type"
        raise _errors.LogicError(f"{routine} failed: invalid argument - {problem}")
