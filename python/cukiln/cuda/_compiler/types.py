"""The types of values in a kernel. They print as Numba's do."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .errors import Refusal
from .limits import require_tuple_size


class Type:
    def __repr__(self) -> str:
        return str(self)

    def __call__(self, *parameters: Any) -> Any:
        """`void(float32[:], int32)` is a signature."""
        return Signature(self, parameters)


@dataclass(frozen=True)
class Signature:
    return_type: Any  # None leaves it to be inferred.
    args: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"{self.return_type or ''}({', '.join(map(str, self.args))})"


class ElementType(Type):
    """What an array can hold."""

    @property
    def dtype(self) -> np.dtype[Any]:
        raise NotImplementedError

    @property
    def alignment(self) -> int:
        raise NotImplementedError

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Array:
        """`float32[:, :]` has any strides, `[:, ::1]` is in C order and `[::1, :]` in Fortran's."""
        axes = axes if isinstance(axes, tuple) else (axes,)
        any_step, dense = slice(None), slice(None, None, 1)
        if any(axis not in (any_step, dense) for axis in axes):
            raise TypeError(f"an array's type is written as {self}[:, :] or {self}[:, ::1]")
        layout = "C" if axes[-1:] == (dense,) else "F" if axes[:1] == (dense,) else "A"
        return array_of(self, len(axes), layout)


@dataclass(frozen=True, repr=False)
class Number(ElementType):
    name: str
    kind: str = field(compare=False)  # NumPy's letter.
    bits: int = field(compare=False)

    def __str__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any) -> Any:
        """On the host, converts a number or makes a signature."""
        if len(arguments) == 1 and isinstance(arguments[0], int | float | complex | np.generic):
            return self.dtype.type(arguments[0])
        return super().__call__(*arguments)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.name)

    @property
    def alignment(self) -> int:
        return self.component.bits // 8

    @property
    def component(self) -> Number:
        return NUMBERS[f"float{self.bits // 2}"] if self.kind == "c" else self

    @property
    def is_whole(self) -> bool:
        return self.kind in "biu"

    @property
    def is_half(self) -> bool:
        return self.kind == "f" and self.bits == 16


@dataclass(frozen=True, repr=False)
class Record(ElementType):
    layout: np.dtype[Any]

    def __str__(self) -> str:
        return f"record({', '.join(self.layout.names or ())})"

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.layout

    @property
    def alignment(self) -> int:
        return alignment_at(self.layout.itemsize, 8)


@dataclass(frozen=True, repr=False)
class Array(Type):
    """A record refers to memory just as an array does, and is one of no dimensions."""

    element: ElementType
    ndim: int
    layout: str  # "C", "F", or "A" for any strides.
    alignment: int  # What its elements' addresses are known to be multiples of.
    is_by_value: bool = field(default=False, compare=False)  # A kernel's record argument.

    def __str__(self) -> str:
        if self.is_record:
            return str(self.element)
        prefix = "" if self.is_aligned else "unaligned "
        return f"{prefix}array({self.element}, {self.ndim}d, {self.layout})"

    @property
    def is_record(self) -> bool:
        return self.ndim == 0 and isinstance(self.element, Record)

    @property
    def is_aligned(self) -> bool:
        return self.alignment == self.element.alignment

    def with_axes(self, ndim: int, layout: str) -> Array:
        return replace(self, ndim=ndim, layout=layout if ndim > 0 else "C")


@dataclass(frozen=True)
class ElementOf(Type):
    """An element as it lies in memory, where it may be misaligned."""

    array: Array


@dataclass(frozen=True, repr=False)
class Tuple(Type):
    items: tuple[Type, ...]
    fields: tuple[str, ...] = ()  # A named tuple's.
    size: int = field(init=False, compare=False)  # With the items of the tuples in it.

    def __post_init__(self) -> None:
        inner = (each.value if isinstance(each, Optional) else each for each in self.items)
        size = sum(1 + each.size if isinstance(each, Tuple) else 1 for each in inner)
        require_tuple_size(size)
        object.__setattr__(self, "size", size)

    def __str__(self) -> str:
        return f"tuple({', '.join(map(str, self.items))})"

    @property
    def is_uniform(self) -> bool:
        return len(set(self.items)) == 1


@dataclass(frozen=True, repr=False)
class Optional(Type):
    value: Type

    def __str__(self) -> str:
        return f"{self.value} or None"


@dataclass(frozen=True, repr=False)
class Range(Type):
    item: Number

    def __str__(self) -> str:
        return "range"


@dataclass(frozen=True, repr=False)
class Pointer(Type):
    """Only a function in CUDA C++ takes one."""

    element: ElementType

    def __str__(self) -> str:
        return f"{self.element}*"


@dataclass(frozen=True, repr=False, eq=False)
class Static(Type):
    """The type of one object that exists only while compiling: None, a string, a function."""

    value: Any

    def __str__(self) -> str:
        if self.value is None or isinstance(self.value, Type):
            return "None" if self.value is None else f"the type {self.value}"
        kind, name = type(self.value).__name__, getattr(self.value, "__name__", None)
        return f"{kind} {name}" if isinstance(name, str) else kind

    def _key(self) -> object:
        return self.value if isinstance(self.value, str | Type) else id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


boolean = Number("bool", "b", 8)
int8, int16, int32, int64 = (Number(f"int{bits}", "i", bits) for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (Number(f"uint{bits}", "u", bits) for bits in (8, 16, 32, 64))
float16, float32, float64 = (Number(f"float{bits}", "f", bits) for bits in (16, 32, 64))
bfloat16 = Number("bfloat16", "f", 16)
complex64, complex128 = (Number(f"complex{bits}", "c", bits) for bits in (64, 128))
none = Static(None)

NUMBERS: dict[str, Number] = {
    each.name: each for each in list(globals().values()) if isinstance(each, Number)
}


def alignment_at(offset: int, most: int) -> int:
    """The alignment that is left this far from an address aligned to `most`."""
    return (offset | most) & -(offset | most)


def array_of(element: ElementType, ndim: int, layout: str = "C") -> Array:
    return Array(element, ndim, layout if ndim > 0 else "C", element.alignment)


def from_dtype(dtype: Any) -> ElementType:
    """The type of a NumPy dtype's elements."""
    dtype = np.dtype(dtype)
    if dtype.names and dtype.itemsize > 0:
        return Record(dtype)
    if dtype.name not in NUMBERS or not dtype.isnative:
        raise Refusal(f"kernels have no type for NumPy's {dtype}.")
    return NUMBERS[dtype.name]
