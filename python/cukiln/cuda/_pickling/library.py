"""What every machine with cukiln has, and so travels by its public name."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from importlib import import_module
from pickle import UnpicklingError
from types import ModuleType

from cukiln.cuda._intrinsics import Dim3, Register

_MODULES = ("builtins", "math", "cmath", "operator", "numpy", "cukiln.cuda", "cukiln.cuda.random")
_PACKAGES = {name.partition(".")[0] for name in _MODULES}


def _members(module: str, owner: object, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name in getattr(owner, "__all__", None) or list(vars(owner)):
        # NumPy imports some of its parts only if they are asked for, and a shell adds builtins.
        if name.startswith("_") or name not in vars(owner):
            continue
        value = getattr(owner, name)
        if module == "builtins" and getattr(value, "__module__", None) != module:
            continue
        if callable(value) or isinstance(value, Dim3 | Register):
            yield prefix + name, value
        if module == "cukiln.cuda" and not prefix and isinstance(value, type | Dim3):
            yield from _members(module, value, f"{name}.")


@functools.cache
def _names() -> dict[int, tuple[str, str, object]]:
    """Each entry holds its object, so that no other takes the id."""
    names: dict[int, tuple[str, str, object]] = {}
    for module in _MODULES:
        for path, value in _members(module, import_module(module)):
            # An alias, such as np.acos, may be missing from another release.
            if id(value) not in names or getattr(value, "__name__", None) == path:
                names[id(value)] = module, path, value
    return names


def name_of(value: object) -> tuple[str, str] | None:
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] in _PACKAGES:
        return value.__name__, ""
    return _names()[id(value)][:2] if id(value) in _names() else None


def named(module: str, path: str) -> object:
    try:
        return functools.reduce(getattr, filter(None, path.split(".")), import_module(module))
    except (AttributeError, ImportError):
        name = f"{module}.{path}".rstrip(".")
        raise UnpicklingError(f"the kernel uses {name}, which this machine lacks") from None
