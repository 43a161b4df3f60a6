"""A Python kernel travels as its source text and all that it reads from outside, as plain data.

The description has the `root` value, the source `files`, and a table of `objects`. A value is a
JSON scalar, or a list that starts with a tag. What has an identity, and so may be part of a cycle,
is in the table.
"""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from cukiln._pickles.envelope import Contents, digest
from cukiln._pickles.sharing import identity_of, shared

from .reader import Reader
from .writer import Writer

# What arrived has surroundings of its own, which nobody changes, so it is sent on as it came.
_arrived: WeakKeyDictionary[Any, Contents] = WeakKeyDictionary()


def contents_of(value: object) -> Contents:
    if value in _arrived:
        return _arrived[value]
    writer = Writer()
    description = writer.describe(value)
    if writer.has_links:  # Only linked code can have variables, which equal kernels must not share.
        description["identity"] = identity_of(value)
    return Contents("python-kernel", description, writer.blobs)


def restore(description: Any, *blobs: bytes) -> object:
    def make() -> object:
        value = Reader(description, blobs).read()
        _arrived[value] = Contents("python-kernel", description, blobs)
        return value

    return shared(digest(description, blobs), make)
