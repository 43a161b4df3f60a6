"""The parameters of generated kernels, and reading them from C."""

import re
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from ._dtypes import ctype_to_dtype, dtype_to_ctype

_IGNORED = re.compile(
    r"/\*.*?\*/|//[^\n]*|\b(?:const|volatile|restrict|__restrict|__restrict__)\b", re.DOTALL
)
_DECLARATION = re.compile(r"([^*&\[\]]+?)\s*(\*?)\s*\b([^\W\d]\w*)\s*(\[[^\[\]]*\])?")


class Argument:
    def __init__(self, dtype: DTypeLike, name: str) -> None:
        self.dtype = np.dtype(dtype)
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {self.dtype})"


class VectorArg(Argument):
    """A pointer to elements of a dtype."""

    struct_char = "P"

    def declarator(self) -> str:
        return f"{dtype_to_ctype(self.dtype)} *{self.name}"


class ScalarArg(Argument):
    """One value of a dtype."""

    @property
    def struct_char(self) -> str:
        return f"{self.dtype.itemsize}s" if self.dtype.kind == "V" else self.dtype.char

    def declarator(self) -> str:
        return f"{dtype_to_ctype(self.dtype)} {self.name}"


def parse_c_arg(c_arg: str) -> ScalarArg | VectorArg:
    """Reads one parameter, such as `const float *x`. Its qualifiers are dropped."""
    match = _DECLARATION.fullmatch(" ".join(_IGNORED.sub(" ", c_arg).split()))
    if not match or (match[2] and match[4]):
        raise ValueError(
            f"couldn't parse C declarator '{c_arg}': expected `type name`, `type *name` or "
            "`type name[]`"
        )
    ctype, star, name, brackets = match.groups()
    kind = VectorArg if star or brackets else ScalarArg
    with suppress(ValueError):
        return kind(ctype_to_dtype(ctype.removeprefix("struct ")), name)
    return kind(ctype_to_dtype(ctype), name)


def get_arg_type(c_arg: str) -> str:
    """The code for one parameter in `Function.prepare`."""
    return parse_c_arg(c_arg).struct_char
