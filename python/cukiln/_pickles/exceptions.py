"""Exception classes by name, with a stand-in where a process lacks the class."""

from __future__ import annotations

import builtins
import functools
import sys


def form_of(kind: type[Exception]) -> list[str]:
    base = next(each for each in kind.__mro__ if each.__module__ == "builtins")
    return [kind.__module__, kind.__qualname__, base.__name__]


def class_from(module: str, name: str, base: str) -> type[Exception]:
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    is_there = isinstance(found, type) and issubclass(found, Exception)
    return found if is_there else _stand_in(module, name, base)  # type: ignore[return-value]


@functools.cache
def _stand_in(module: str, name: str, base: str) -> type[Exception]:
    """It keeps the names, so that it becomes the class itself where it is sent back to."""
    members = {"__module__": module, "__qualname__": name}
    return type(name.rpartition(".")[2], (getattr(builtins, base, Exception),), members)
