"""Strides and flags of anything that has a shape, strides and a dtype."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

__all__ = [
    "ArrayFlags",
    "as_strided",
    "c_contiguous_strides",
    "equal_strides",
    "f_contiguous_strides",
    "get_common_dtype",
    "is_c_contiguous_strides",
    "is_f_contiguous_strides",
]


def f_contiguous_strides(itemsize: int, shape: Sequence[int]) -> tuple[int, ...]:
    strides = []
    for extent in shape:
        strides.append(itemsize)
        itemsize *= extent or 1
    return tuple(strides)


def c_contiguous_strides(itemsize: int, shape: Sequence[int]) -> tuple[int, ...]:
    return f_contiguous_strides(itemsize, shape[::-1])[::-1]


def equal_strides(strides1: Sequence[int], strides2: Sequence[int], shape: Sequence[int]) -> bool:
    """Whether both reach the same elements. An axis of extent 1 has no say."""
    if not len(strides1) == len(strides2) == len(shape):
        return False
    if strides1 == strides2 or 0 in shape:
        return True
    return all(a == b or n == 1 for a, b, n in zip(strides1, strides2, shape, strict=True))


def is_f_contiguous_strides(strides: Sequence[int], itemsize: int, shape: Sequence[int]) -> bool:
    return equal_strides(strides, f_contiguous_strides(itemsize, shape), shape)


def is_c_contiguous_strides(strides: Sequence[int], itemsize: int, shape: Sequence[int]) -> bool:
    return equal_strides(strides, c_contiguous_strides(itemsize, shape), shape)


class ArrayFlags:
    def __init__(self, ary: Any) -> None:
        layout = ary.strides, ary.dtype.itemsize, ary.shape
        self.c_contiguous = is_c_contiguous_strides(*layout)
        self.f_contiguous = is_f_contiguous_strides(*layout)
        self.forc = self.c_contiguous or self.f_contiguous

    def __repr__(self) -> str:
        return f"  C_CONTIGUOUS : {self.c_contiguous}\n  F_CONTIGUOUS : {self.f_contiguous}"


def get_common_dtype(obj1: Any, obj2: Any, allow_double: bool = True) -> np.dtype[Any]:
    """The dtype of `obj1 + obj2` under NumPy 2, where a Python number's value plays no part."""
    dtype = np.result_type(*(x.dtype if hasattr(x, "dtype") else type(x)(0) for x in (obj1, obj2)))
    return dtype if allow_double else np.dtype({"d": "f", "D": "F"}.get(dtype.char, dtype))
