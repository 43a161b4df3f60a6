"""The operator's `definition` argument: a handle within this process, or else the serialised form.

A handle is `#`, the operator's key and a digest of its rules. The compilers' disk caches are keyed
by a graph's text, so the digest keeps them from serving another operator's shapes or gradients. The
code is left out of it, since a graph only finds that when it runs.
"""

from __future__ import annotations

import functools
import hashlib
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from cukiln._core import ArgumentError, __version__, _Op
from cukiln._op import Op

_BY_HANDLE: weakref.WeakValueDictionary[str, Definition] = weakref.WeakValueDictionary()
_BY_OP: weakref.WeakKeyDictionary[Op, Definition] = weakref.WeakKeyDictionary()
_LOCK = threading.Lock()


class Definition:
    """An operator, and how it is spelled in a call of `torch.ops.cukiln.op`."""

    def __init__(self, native: _Op, text: str) -> None:
        self.native = native
        self.text = text
        self.name = native.name
        self.inputs = native.inputs
        self.outputs = native.outputs
        self.integers = [name for name, kind, _ in native.attributes if kind is not float]
        self.reals = [name for name, kind, _ in native.attributes if kind is float]
        self._booleans = [name for name, kind, _ in native.attributes if kind is bool]
        self._serialised: dict[tuple[str | None, bool], str] = {}

    @functools.cached_property
    def backward(self) -> Definition | None:
        native = self.native.backward
        if native is None:
            return None
        if _is_handle(self.text):
            return _register(Definition(native, f"{self.text}'"))
        return find(native.serialize(None, True))

    def serialised(self, dtype: str | None, *, backward: bool) -> str:
        if (dtype, backward) not in self._serialised:
            self._serialised[dtype, backward] = self.native.serialize(dtype, backward)
        return self._serialised[dtype, backward]

    def typing(self, dtypes: Sequence[torch.dtype]) -> tuple[str, list[torch.dtype]]:
        """What `T` is, and the outputs' dtypes."""
        variable, outputs = self.native.typing([dtype_name(dtype) for dtype in dtypes])
        return variable, [getattr(torch, name) for name in outputs]

    def pack(self, attributes: Mapping[str, Any]) -> tuple[list[Any], list[float]]:
        """The `integers` and `reals` arguments. Booleans count as integers."""
        integers = [attributes[name] for name in self.integers]
        return (
            [int(value) if isinstance(value, bool) else value for value in integers],
            [attributes[name] for name in self.reals],
        )

    def unpack(self, integers: Sequence[Any], reals: Sequence[float]) -> dict[str, Any]:
        if len(integers) != len(self.integers) or len(reals) != len(self.reals):
            raise ArgumentError(
                f"{self.name}: expected integers for {self.integers} and reals for {self.reals}, "
                f"but got {len(integers)} and {len(reals)}"
            )
        attributes = dict(zip(self.integers + self.reals, (*integers, *reals), strict=True))
        for name in self._booleans:
            attributes[name] = bool(attributes[name])
        return attributes


def of(op: Op) -> Definition:
    """Its text is a handle, which lasts as long as `op`."""
    with _LOCK:
        definition = _BY_OP.get(op)
        if definition is None:
            digest = hashlib.sha256(f"{__version__}{_rules(op)}".encode()).hexdigest()[:16]
            definition = _BY_OP[op] = _register(Definition(op._native, f"#{op._key}:{digest}"))
    return definition


def find(text: str) -> Definition:
    definition = _BY_HANDLE.get(text)
    if definition is not None:
        return definition
    if _is_handle(text):
        raise ArgumentError(
            f"the operator {text[1:].partition(':')[0]} no longer exists. A compiled graph needs "
            "its Op objects kept alive, and only an exported one can move to another process."
        )
    return _deserialise(text)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _is_handle(text: str) -> bool:
    return text.startswith("#")


def _rules(op: Op) -> list[str]:
    return [op._native.rules, *(_rules(op.backward) if op.backward else [])]


def _register(definition: Definition) -> Definition:
    _BY_HANDLE[definition.text] = definition
    # A backward graph from a disk cache names the backward operator without ever asking for it.
    _ = definition.backward
    return definition


@functools.lru_cache(maxsize=1024)
def _deserialise(text: str) -> Definition:
    return Definition(_Op.deserialize(text), text)
