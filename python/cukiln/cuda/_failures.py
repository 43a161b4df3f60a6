"""Raises on the host what a kernel with `debug=True` raised on the device."""

from __future__ import annotations

import builtins
import functools
import re
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

import cukiln
from cukiln.cuda._compiler.translation import Translation

# `py::failure`, in include/failures.cuh.
_FAILURE = np.dtype(
    [
        ("numbers", "i8", 3),
        ("line", "u4"),
        ("block", "u4", 3),
        ("thread", "u4", 3),
        ("file", "S1024"),
        ("pattern", "S1024"),
        ("name", "S124"),
    ]
)


@functools.cache
def _fault_class(kind: type[Exception]) -> type[Exception]:
    """Numba's users catch the Python class, and ours KernelFault."""

    def reduce(fault: Exception) -> tuple[object, ...]:
        from cukiln._pickles import exceptions, reduced
        from cukiln._pickles.envelope import Contents

        return *reduced(Contents("fault", [exceptions.form_of(kind), str(fault)])), vars(fault)

    members = {"__module__": "cukiln", "__init__": Exception.__init__, "__str__": Exception.__str__}
    return type("KernelFault", (cukiln.KernelFault, kind), {**members, "__reduce__": reduce})


def _fault(kind: Any, report: str) -> Exception:
    try:
        return _fault_class(kind)(report)
    except TypeError:  # Not every class can be a base beside ours.
        return cukiln.KernelFault(report)


def restore_fault(description: Any) -> Exception:
    from cukiln._pickles import exceptions

    kind, report = description
    return _fault(exceptions.class_from(*kind), report)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


class CheckedLaunch:
    """Waits for each launch, and then looks at what it left in the module."""

    def __init__(self, name: str, module: cukiln.Module, translation: Translation) -> None:
        self._name, self._module = name, module
        self._files, self._exceptions = translation.python_files, translation.program.exceptions
        self._records: dict[cukiln.Device, cukiln.Array] = {}
        self._turn = threading.Lock()
        # Set if a wait was interrupted, since that kernel may yet leave a failure there.
        self._unread: cukiln.Array | None = None

    def __call__(self, launch: Callable[[], cukiln.Stream | None]) -> None:
        with self._turn:
            if self._unread is not None:
                self._unread.upload(np.zeros((), _FAILURE))
            with launch() or nullcontext():
                device = cukiln.device()
                if device not in self._records:
                    self._records[device] = self._module.variable("py::failure", _FAILURE)
                record = self._unread = self._records[device]
                failure = record.numpy()[()]
                if failure["line"] != 0:
                    record.upload(np.zeros((), _FAILURE))
                self._unread = None
        if failure["line"] != 0:
            raise self._exception(failure)

    def _exception(self, failure: Any) -> Exception:
        first, second, third = failure["numbers"]
        values = iter([first, second, _text(failure["name"]), third])
        pattern, file, line = _text(failure["pattern"]), _text(failure["file"]), failure["line"]
        message = re.sub("%(%|lld|s)", lambda m: "%" if m[1] == "%" else str(next(values)), pattern)
        block, thread = (tuple(failure[each].tolist()) for each in ("block", "thread"))
        report = f"kernel {self._name} at {file}:{line}, block {block}, thread {thread}: {message}"
        for quoted in self._files.get(file, "").split("\n")[line - 1 : line]:
            report += f"\n    {quoted.strip()}"
        name = pattern.partition(":")[0]
        kind: Any = self._exceptions.get(name) or getattr(builtins, name, RuntimeError)
        return _fault(kind, report)
