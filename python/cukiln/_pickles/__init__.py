"""Pickling. Every stored pickle names `cukiln._pickles.load`, so that function never moves.

A pickle is one call of it: a header such as "cukiln module 1", a checksum, a description in JSON,
and any further parts. Nothing else that is private is named, so all else may move.
"""

from __future__ import annotations

from collections.abc import Callable
from pickle import UnpicklingError
from typing import Any

import cukiln

from . import arrays, code, fused
from .envelope import Contents, digest, seal, unseal

Reduced = tuple[Callable[..., Any], tuple[Any, ...]]


def _python_kernel(description: Any, *blobs: bytes) -> object:
    from cukiln.cuda._pickling import restore

    return restore(description, *blobs)


def _fault(description: Any) -> Exception:
    from cukiln.cuda._failures import restore_fault

    return restore_fault(description)


# For each kind, what reads version 1, version 2 and so on. The last version is the one written.
_READERS: dict[str, list[Callable[..., Any]]] = {
    "array": [arrays.restore],
    "fault": [_fault],
    "fused": [fused.restore],
    "generator": [code.restore_generator],
    "kernel": [code.restore_kernel],
    "launcher": [code.restore_launcher],
    "module": [code.restore_module],
    "operator": [code.restore_operator],
    "python-kernel": [_python_kernel],
}


def load(header: object, *sealed: Any) -> Any:
    match header.split(" ") if isinstance(header, str) else None:
        case ["cukiln", kind, number] if number.isdecimal() and int(number) > 0:
            readers = _READERS.get(kind, [])
        case _:
            raise UnpicklingError(f"this pickle is damaged: {header!r} is not a header of cukiln's")
    if int(number) > len(readers):
        raise UnpicklingError(f"the {kind} is in format {number}, which needs a later cukiln")
    try:
        return readers[int(number) - 1](*unseal(header, *sealed))
    except cukiln.Error:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnpicklingError(f"this pickle of a cukiln {kind} is damaged: {error}") from error


def reduced(contents: Contents) -> Reduced:
    header = f"cukiln {contents.kind} {len(_READERS[contents.kind])}"
    return load, (header, *seal(header, contents))


def _contents_of(value: object, protocol: int) -> Contents:
    match value:
        case cukiln.Array():
            return arrays.contents_of(value, protocol)
        case cukiln.Module():
            return code.module_contents(value)
        case cukiln.Kernel():
            return code.kernel_contents(value)
        case cukiln.Elementwise() | cukiln.Reduction() | cukiln.Scan():
            return code.generator_contents(value)
        case cukiln.fuse():
            return fused.contents_of(value)
        case cukiln.Op():
            return code.operator_contents(value)
    from cukiln.cuda._pickling import contents_of

    return contents_of(value)


def reduce(value: object, protocol: int = 4) -> Reduced:
    return reduced(_contents_of(value, protocol))


def reduce_launcher(kernel: object, *settings: object) -> Reduced:
    return reduced(Contents("launcher", settings, objects=[kernel]))


def token(value: object) -> tuple[str, str]:
    """What Dask knows a value by. Its copies in other processes have the same."""
    contents = _contents_of(value, 5)
    return f"cukiln {contents.kind}", digest(contents.description, contents.blobs)
