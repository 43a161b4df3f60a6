"""Types and signatures as users give them: as text, or as our objects, NumPy's or Numba's."""

from __future__ import annotations

import ast
from typing import Any

import numpy as np

from . import types as t
from .errors import Refusal
from .limits import require_tuple_size
from .types import Signature, Type

# fmt: off
NAMES: dict[str, Type] = {
    **{name: number for name, number in t.NUMBERS.items() if name != "bool"},
    "void": t.none, "none": t.none, "boolean": t.boolean, "bool_": t.boolean, "b1": t.boolean,
    "i1": t.int8, "i2": t.int16, "i4": t.int32, "i8": t.int64,
    "u1": t.uint8, "u2": t.uint16, "u4": t.uint32, "u8": t.uint64,
    "f2": t.float16, "f4": t.float32, "f8": t.float64, "c8": t.complex64, "c16": t.complex128,
    "byte": t.uint8, "char": t.int8, "uchar": t.uint8, "short": t.int16, "ushort": t.uint16,
    "intc": t.int32, "uintc": t.uint32, "int_": t.int64, "uint": t.uint64,
    "intp": t.int64, "uintp": t.uint64, "long_": t.int64, "ulong": t.uint64,
    "longlong": t.int64, "ulonglong": t.uint64, "size_t": t.uint64, "ssize_t": t.int64,
    "double": t.float64,
}
# fmt: on


def is_numbas(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in ("numba", "numba_cuda")


def as_type(value: Any) -> Type | None:
    """The type that an object stands for, if any."""
    if isinstance(value, Type):
        return value
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return t.from_dtype(value)
    if is_numbas(value) and hasattr(value, "cast_python_value"):
        return _from_numba(value)
    return None


def _from_numba(value: Any) -> Type:
    match type(value).__name__:
        case "Array":
            return t.array_of(_element(_from_numba(value.dtype)), value.ndim, value.layout)
        case "UniTuple" | "Tuple":
            return t.Tuple(tuple(_parameter(item) for item in value.types))
        case "Record":
            return t.from_dtype(value.dtype)
        case "CPointer":
            return pointer_to(value.dtype)
    return _named(str(value))


def _named(name: str) -> Type:
    if name == "bool":
        return t.boolean
    if name not in NAMES:
        raise Refusal(f"{name} is not a type that kernels have.")
    return NAMES[name]


def _element(value: object) -> t.ElementType:
    element = as_type(value)
    if not isinstance(element, t.ElementType):
        raise Refusal(f"an array holds numbers or records, not {value}.")
    return element


def _parameter(value: object) -> Type:
    found = as_type(_evaluate_text(value) if isinstance(value, str) else value)
    if found is None:
        raise Refusal(f"{value!r} is not a type.")
    return t.array_of(found, 0) if isinstance(found, t.Record) else found


def array_type(dtype: object, ndim: int, layout: str) -> t.Array:
    """An array of this many dimensions, whose layout is "C", "F", or "A" for any."""
    if layout not in ("C", "F", "A"):
        raise Refusal(f'a layout is "C", "F" or "A", not {layout!r}.')
    return t.array_of(_element(dtype), ndim, layout)


def uniform_tuple(dtype: object, count: int) -> t.Tuple:
    """A tuple of items of one type."""
    require_tuple_size(count)
    return t.Tuple((_parameter(dtype),) * count)


def mixed_tuple(types: tuple[object, ...]) -> t.Tuple:
    """A tuple of items of these types."""
    return t.Tuple(tuple(map(_parameter, types)))


def pointer_to(dtype: object) -> t.Pointer:
    """A pointer, for `declare_device`. An array is passed to it."""
    return t.Pointer(_element(dtype))


_MAKERS: dict[str, Any] = {
    "Array": array_type,
    "UniTuple": uniform_tuple,
    "Tuple": mixed_tuple,
    "CPointer": pointer_to,
}


def _evaluate(node: ast.expr | None) -> Any:
    match node:
        case None:
            return None
        case ast.Constant(value):
            return value
        case ast.Name(name) | ast.Attribute(ast.Name("types"), name):
            return _MAKERS.get(name) or _named(name)
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(_evaluate, items))
        case ast.Slice(lower, upper, step):
            return slice(_evaluate(lower), _evaluate(upper), _evaluate(step))
        case ast.Subscript(element, axes):
            return _element(_evaluate(element))[_evaluate(axes)]
        case ast.Call(function, arguments, []):
            return _evaluate(function)(*map(_evaluate, arguments))
    raise Refusal(f"`{ast.unparse(node)}` is not a type.")


def _evaluate_text(text: str) -> Any:
    try:
        return _evaluate(ast.parse(text.strip(), mode="eval").body)
    # Python's parser gives the last two for what nests too deeply.
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError) as error:
        raise Refusal(
            f'{text!r:.200} is not a signature such as "void(float32[:], int32)".'
        ) from error


def as_signature(given: Any) -> Signature:
    value = _evaluate_text(given) if isinstance(given, str) else given
    if isinstance(value, Type):
        value = (value,)
    if isinstance(value, tuple):
        value = Signature(None, value)
    if not (hasattr(value, "return_type") and hasattr(value, "args")):
        raise Refusal(f'{given!r} is not a signature such as "void(float32[:], int32)".')
    result = None if value.return_type is None else _parameter(value.return_type)
    return Signature(result, tuple(map(_parameter, value.args)))


def _distance(given: Type, declared: Type) -> int | None:
    """How much a value has to change to be passed, or None if it cannot be."""
    match given, declared:
        case _ if given == declared:
            return 0
        case t.Number(), t.Number() if given.kind != "c" or declared.kind == "c":
            order = "buifc"
            if given.kind == declared.kind:
                return 1 if given.bits < declared.bits else 10
            return 100 if order.index(given.kind) < order.index(declared.kind) else 1000
        case t.Array(), t.Array() if (given.element, given.ndim) == (
            declared.element,
            declared.ndim,
        ):
            return 1 if declared.layout in ("A", given.layout) else None
        case t.Array(), t.Pointer() if given.element == declared.element and given.is_aligned:
            return 1 if given.layout != "A" else None
        case t.Tuple(), t.Tuple():
            return _total_distance(given.items, declared.items)
    return None


def _total_distance(given: tuple[Type, ...], declared: tuple[Type, ...]) -> int | None:
    distances = list(map(_distance, given, declared))
    return (
        None if len(given) != len(declared) or None in distances else sum(filter(None, distances))
    )


def _passed_as(given: Type, declared: Type) -> Type:
    if isinstance(given, t.Tuple) and isinstance(declared, t.Tuple):
        return t.Tuple(tuple(map(_passed_as, given.items, declared.items)), given.fields)
    # A dense array stays known as one, which makes for faster code.
    return given if isinstance(declared, t.Array) else declared


def choose_signature(name: str, signatures: list[Signature], given: tuple[Type, ...]) -> Signature:
    """What the nearest of a function's signatures makes of these arguments."""
    distances = [_total_distance(given, each.args) for each in signatures]
    fitting = [(distance, i) for i, distance in enumerate(distances) if distance is not None]
    if not fitting:
        declared = " or ".join(str(Signature(None, each.args)) for each in signatures)
        raise Refusal(f"{name} is declared to take {declared}, but got {Signature(None, given)}.")
    chosen = signatures[min(fitting)[1]]
    return Signature(chosen.return_type, tuple(map(_passed_as, given, chosen.args)))
