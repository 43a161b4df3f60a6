"""What all kinds of pickle have in common: plain data and bytes, under a checksum."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Contents:
    kind: str
    description: Any  # What JSON can hold. It comes back with lists for tuples.
    blobs: Sequence[Any] = ()  # Bytes, or buffers of them.
    objects: Sequence[object] = ()  # These pickle themselves.


def _text(description: Any) -> str:
    return json.dumps(description, separators=(",", ":"))


def _pieces(text: str, blobs: Sequence[Any]) -> Iterator[Any]:
    yield text.encode()
    for blob in blobs:
        yield memoryview(blob).nbytes.to_bytes(8, "little")
        yield blob


def _checksum(text: str, blobs: Sequence[Any]) -> int:
    total = 0
    for piece in _pieces(text, blobs):
        total = zlib.crc32(piece, total)
    return total


def digest(description: Any, blobs: Sequence[Any] = ()) -> str:
    """A name for these contents. It is not stored."""
    total = hashlib.sha256()
    for piece in _pieces(_text(description), blobs):
        total.update(piece)
    return total.hexdigest()


def seal(header: str, contents: Contents) -> tuple[Any, ...]:
    text, blobs = _text(contents.description), tuple(contents.blobs)
    return _checksum(header + text, blobs), text, blobs, *contents.objects


def unseal(header: Any, checksum: int, text: str, blobs: Any, *objects: object) -> tuple[Any, ...]:
    """The description, then the objects, then the blobs."""
    if _checksum(header + text, blobs) != checksum:
        raise ValueError("its checksum does not match")
    return json.loads(text), *objects, *blobs
