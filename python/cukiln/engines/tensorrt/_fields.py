"""Between TensorRT's `PluginField` and plain bytes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cukiln._core import ArgumentError, _TensorRtLayer

RawField = tuple[str | None, bytes | None, int, int]
"""A name, the data, a `PluginFieldType` and a number of elements."""


def read(trt: Any, plugin: str, collection: Any) -> list[RawField]:
    if collection is None:
        return []
    if not isinstance(collection, trt.PluginFieldCollection_ | Iterable):
        raise ArgumentError(f"{plugin}: expected a PluginFieldCollection, got {collection!r}")
    fields = []
    for field in collection:
        if not isinstance(field, trt.PluginField):
            raise ArgumentError(f"{plugin}: expected a PluginField, got {field!r}")
        fields.append((field.name, _bytes_of(trt, field), int(field.type), field.size))
    return fields


def _bytes_of(trt: Any, field: Any) -> bytes | None:
    # `data` refuses or misreads several types, FLOAT16 among them, so a copy reads it as INT8.
    raw = trt.PluginFieldCollection([field])[0]
    raw.type = trt.PluginFieldType.INT8
    raw.size = _TensorRtLayer.byte_count(int(field.type), field.size)

    # For a null pointer `data` is uninitialised memory, which then shows what was last left in it.
    scratch = raw.data
    first: bytes = scratch.tobytes()
    np.invert(scratch, out=scratch)
    del scratch
    return first if raw.data.tobytes() == first else None


class Collection:
    """Owns all that its `pointer` refers to, which TensorRT's own classes do not."""

    def __init__(self, trt: Any, fields: Iterable[tuple[str, bytes, int, int]]) -> None:
        self._fields = []
        for name, data, kind, length in fields:
            field = trt.PluginField(name, data, trt.PluginFieldType(kind))
            field.size = length
            self._fields.append(field)
        self._vector = trt.PluginFieldCollection(self._fields)
        # TensorRT can convert the vector itself only on a thread where Python has called it.
        self.pointer = trt.PluginFieldCollection_(self._vector)
