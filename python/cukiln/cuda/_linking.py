"""Functions in CUDA C++ that kernels call, and building a translation with them."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cukiln
from cukiln import _core
from cukiln.cuda._compiler.errors import Refusal
from cukiln.cuda._compiler.signatures import as_signature
from cukiln.cuda._compiler.translation import Translation
from cukiln.cuda._compiler.tree import External
from cukiln.cuda._compiler.types import Number, Pointer, none


@dataclass(frozen=True)
class CUSource:
    """CUDA C++ to link, as text."""

    data: str | bytes
    name: str | None = None


class PTXSource(CUSource):
    """PTX to link, as text."""


@dataclass(frozen=True)
class SourceWithHeaders(CUSource):
    """What a linked file becomes in a pickle."""

    headers: tuple[tuple[str, bytes], ...] = ()


def headers_of(source: CUSource) -> dict[str, bytes]:
    return dict(source.headers) if isinstance(source, SourceWithHeaders) else {}


def as_link_inputs(link: Any) -> tuple[Path | CUSource, ...]:
    inputs: list[Path | CUSource] = []
    is_single = isinstance(link, str | os.PathLike) or not isinstance(link, Iterable)
    for each in () if link is None else [link] if is_single else link:
        if isinstance(each, str | os.PathLike):
            inputs.append(Path(each).absolute())  # The folder may change before the first launch.
        elif isinstance(getattr(each, "data", None), str | bytes):  # Numba's classes too.
            inputs.append(CUSource(each.data, getattr(each, "name", None)))
        else:
            raise cukiln.ArgumentError(f"link takes paths and CUSource, not {type(each).__name__}")
    return tuple(inputs)


def declare_device(
    name: str, sig: object, link: object = None, use_cooperative: bool = False, abi: str = "numba"
) -> Any:
    """An `extern "C" __device__` function, for kernels to call.

    With `abi="numba"` it takes a pointer for its result first, and returns 0 for success. With
    `abi="c"` it is declared just as `sig` says.
    """
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise cukiln.ArgumentError(f"{name!r} is not the name of a C function")
    if abi not in ("numba", "c"):
        raise cukiln.ArgumentError(f'abi is "numba" or "c", not {abi!r}')
    try:
        signature = as_signature(sig)
    except Refusal as refusal:
        raise cukiln.ArgumentError(f"{name}: {refusal}") from None
    if signature.return_type is None:
        raise cukiln.ArgumentError(f'{name} needs a result type, as in "float32(float32)"')
    for kind in (*signature.args, *{signature.return_type} - {none}):
        if not isinstance(kind, Number | Pointer):
            raise cukiln.ArgumentError(f"{name} can have numbers and CPointers, but not {kind}")
    return External(name, signature, abi == "numba", as_link_inputs(link), use_cooperative)


@functools.cache
def _headers() -> dict[str, str]:
    folder = Path(__file__).with_name("include")
    own = {f"cukiln/python/{file.name}": file.read_text("utf-8") for file in folder.glob("*.cuh")}
    return _core._array_headers() | own


def build(translation: Translation, options: tuple[str, ...]) -> cukiln.Module:
    # The Python files are never included. Reports of faults quote them.
    headers = _headers() | translation.python_files
    name = f"{translation.kernel_name}.generated.cu"
    if not translation.link:
        return cukiln.compile(translation.source, options=options, headers=headers, name=name)
    inputs = [each if isinstance(each, Path) else _as_input(each) for each in translation.link]
    kernel = _core._LinkInput(translation.source.encode(), headers=headers, name=name)
    return cukiln.link(kernel, *inputs, options=options)


def as_bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def _as_input(source: CUSource) -> _core._LinkInput:
    return _core._LinkInput(as_bytes(source.data), headers=headers_of(source), name=source.name)
