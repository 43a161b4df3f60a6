"""Has this package's objects pickled by `cukiln._pickles`, which is imported only then."""

from __future__ import annotations

from typing import Any, TypeVar

from cukiln.cuda._compiler import types as t
from cukiln.cuda._compiler.tree import External

_Class = TypeVar("_Class", bound=type)


def _reduce(value: object) -> Any:
    from cukiln._pickles import reduce

    return reduce(value)


def _token(value: object) -> object:
    from cukiln._pickles import token

    return token(value)


def _itself(value: object, memo: object = None) -> object:
    return value


def picklable(kind: _Class) -> _Class:
    """For a class of code, whose copy is itself. A class of nanobind's can have no second base."""
    methods = {
        "__reduce__": _reduce,
        "__dask_tokenize__": _token,
        "__copy__": _itself,
        "__deepcopy__": _itself,
    }
    for name, method in methods.items():
        setattr(kind, name, method)
    return kind


for _kind in (t.Number, t.Record, t.Array, t.Tuple, t.Pointer, t.Static, t.Signature, External):
    picklable(_kind)
