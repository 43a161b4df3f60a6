"""The registry of which C type each dtype is."""

import re
import warnings
from collections import ChainMap
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._vectors import VECTORS

# The first name of a dtype is the one that generated code uses.
_STANDARD: dict[str, DTypeLike] = {
    "bool": "?",
    "signed char": "b",
    "char": "b",
    "unsigned char": "B",
    "short": "h",
    "unsigned short": "H",
    "int": "i",
    "unsigned": "I",
    "long": "l",
    "unsigned long": "L",
    "float": "f",
    "double": "d",
    "pycuda::complex<float>": "F",
    "pycuda::complex<double>": "D",
    **VECTORS,
}

# PyCUDA lacks these, so programs register them themselves, and what they say wins.
_FALLBACKS: dict[str, DTypeLike] = {
    "__half": "e",
    "half": "e",
    "long long": "q",
    "unsigned long long": "Q",
    "size_t": np.uintp,
    "ptrdiff_t": np.intp,
    "intptr_t": np.intp,
    "uintptr_t": np.uintp,
    **{f"{kind}{bits}_t": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}

_INTEGER_WORDS = ("unsigned", "signed", "char", "short", "long", "int")

_dtypes = ChainMap(
    *({name: np.dtype(code) for name, code in table.items()} for table in (_STANDARD, _FALLBACKS))
)
_names = ChainMap(
    *({dtype: name for name, dtype in reversed(list(table.items()))} for table in _dtypes.maps)
)


def _usual_spelling(name: str) -> str:
    """One of the many ways to write a type, such as `unsigned long` for `long  unsigned int`."""
    words = re.sub(r"\s*([^\w\s])\s*", r"\1", name).removeprefix("std::").split()
    if not words or not set(words) <= set(_INTEGER_WORDS):
        return " ".join(words)
    implied = () if "char" in words else ("signed", "int")
    return (
        " ".join(sorted((w for w in words if w not in implied), key=_INTEGER_WORDS.index)) or "int"
    )


def ctype_to_dtype(name: str) -> np.dtype[Any]:
    dtype = _dtypes.get(_usual_spelling(name))
    if dtype is None:
        raise ValueError(
            f"unknown type '{name}'. Give it a dtype with get_or_register_dtype(name, dtype)."
        )
    return dtype


def dtype_to_ctype(dtype: DTypeLike | None, with_fp_tex_hack: bool = False) -> str:
    """The C name of a dtype. The flag gives the `fp_tex_` typedefs of pycuda-helpers.hpp."""
    if dtype is None:
        raise ValueError("dtype may not be None")
    dtype = np.dtype(dtype)
    if dtype not in _names:
        raise ValueError(
            f"unable to map dtype '{dtype}' to a C type. Name it with "
            "get_or_register_dtype(name, dtype)."
        )
    typedef = {"f": "float", "d": "double", "F": "cfloat", "D": "cdouble"}.get(dtype.char)
    return f"fp_tex_{typedef}" if with_fp_tex_hack and typedef else _names[dtype]


def get_or_register_dtype(
    names: str | Iterable[str], dtype: DTypeLike | None = None
) -> np.dtype[Any]:
    """The dtype of one or more C names. Given a dtype, registers them for it first."""
    names = [names] if isinstance(names, str) else list(names)
    if not names:
        raise ValueError("at least one C name is needed")
    if dtype is None:
        found = {ctype_to_dtype(name) for name in names}
        if len(found) > 1:
            raise ValueError(f"{names} are names of different types")
        return found.pop()

    dtype = np.dtype(dtype)
    for name in names:
        taken = _dtypes.maps[0].get(_usual_spelling(name), dtype)
        if taken != dtype:
            raise RuntimeError(f"name '{name}' is already registered, as dtype '{taken}'")
    _dtypes.update({_usual_spelling(name): dtype for name in names})
    _names.maps[0].setdefault(dtype, names[0])
    return dtype


def register_dtype(dtype: DTypeLike, c_names: str | Iterable[str], alias_ok: bool = False) -> None:
    warnings.warn(
        "register_dtype is deprecated; use get_or_register_dtype", DeprecationWarning, stacklevel=2
    )
    dtype = np.dtype(dtype)
    if not alias_ok and dtype in _names.maps[0]:
        raise RuntimeError(f"dtype '{dtype}' is already registered, as '{_names[dtype]}'")
    get_or_register_dtype(c_names, dtype)
