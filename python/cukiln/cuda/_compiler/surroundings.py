"""Values from outside a kernel, which become constants in it, and the guards that watch them."""

from __future__ import annotations

import builtins
import enum
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from .. import _intrinsics
from . import types as t
from .errors import Refusal
from .signatures import as_type
from .tree import Allocation, Cast, Constant, Expr, Intrinsic, Register, static, tuple_of

Guard = tuple[Any, ...]

_UNCHANGING = ("cukiln", "math", "cmath", "numpy", "operator", "numba", "builtins")
_PYTHONS = {bool: t.boolean, float: t.float64, complex: t.complex128}


def _is_unchanging(owner: object) -> bool:
    module = owner.__name__ if isinstance(owner, ModuleType) else getattr(owner, "__module__", "")
    return str(module).partition(".")[0] in _UNCHANGING or isinstance(owner, enum.Enum)


def is_same_constant(a: object, b: object) -> bool:
    """As a launch's guard judges it."""
    is_value = type(a) in (int, float, tuple) or isinstance(a, np.generic)
    return a is b or (is_value and repr(a) == repr(b))


def _integer(value: int) -> Constant:
    if not -(1 << 63) <= value < 1 << 64:
        raise Refusal("this integer does not fit in 64 bits.")
    return Constant(t.int64 if value < 1 << 63 else t.uint64, (), value)


def _register(register: _intrinsics.Register) -> Expr:
    if register.name == "laneid":
        return Intrinsic(t.int32, (), "py::laneid")
    if register.name == "warpsize":
        return Constant(t.int32, (), 32)
    return Cast(t.int32, (Register(t.uint32, (), register.name),))


class Surroundings:
    """Each value that is read leaves a guard, so that a launch notices when it has changed."""

    def __init__(self) -> None:
        self._guards: dict[tuple[int, str], Guard] = {}
        self._tables: dict[int, Allocation] = {}
        self._bytes: dict[bytes, Any] = {}
        self.read: dict[str, object] = {}  # By name, to tell the user what keeps changing.

    @property
    def guards(self) -> list[Guard]:
        return list(self._guards.values())

    def name(self, function: FunctionType, name: str) -> object:
        self.read[name] = value = self._look_up(function, name)
        return value

    def _look_up(self, function: FunctionType, name: str) -> object:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            try:
                value = cells[name].cell_contents
            except ValueError:
                raise Refusal(f"`{name}` has no value yet.") from None
            self._guards[id(cells[name]), ""] = ("cell", cells[name], value)
            return value
        scope = function.__globals__
        if name in scope:
            self._guards[id(scope), name] = ("item", scope, name, scope[name])
            return scope[name]
        if not hasattr(builtins, name):
            raise Refusal(f"`{name}` is not defined.")
        self._guards[id(scope), name] = ("absent", scope, name)
        return getattr(builtins, name)

    def attribute(self, owner: object, name: str) -> object:
        try:
            value = getattr(owner, name)
        except AttributeError as error:
            if getattr(owner, "__name__", "") == "cukiln.cuda":
                raise Refusal(str(error)) from None
            raise Refusal(f"{t.Static(owner)} has no attribute `{name}`.") from None
        is_method = getattr(value, "__self__", None) is owner
        if isinstance(owner, FunctionType) or not (_is_unchanging(owner) or is_method):
            if not is_same_constant(getattr(owner, name), value):
                raise Refusal(f"`{name}` is a new object at each use; pass it as an argument.")
            self._guards[id(owner), name] = ("attribute", owner, name, value)
            self.read[name] = value
        return value

    def constant(self, value: Any, name: str = "") -> Expr:
        """`name` is what messages call an array."""
        match value:
            case enum.Enum() if isinstance(value.value, int | float):
                return self.constant(value.value)
            case np.ndarray() | np.void():
                return self._table(value, name)
            case bytes():
                return self._table(self._bytes.setdefault(value, np.frombuffer(value, "u1")), name)
            case np.generic() if not isinstance(value, str):
                number = t.from_dtype(value.dtype)
                if number in (t.float16, t.bfloat16):
                    return Cast(number, (Constant(t.float32, (), float(value.item())),))
                return Constant(number, (), value.item())
            case bool() | float() | complex():
                kind = next(each for each in _PYTHONS if isinstance(value, each))
                return Constant(_PYTHONS[kind], (), kind(value))
            case int():
                return _integer(int(value))
            case tuple():
                items = [self.constant(item, name) for item in value]
                return tuple_of(items, getattr(value, "_fields", ()))
            case _intrinsics.Register():
                return _register(value)
            case list() | dict() | set():
                raise Refusal(
                    f"a kernel cannot read a {type(value).__name__}; "
                    "make it a tuple or a NumPy array."
                )
        if not isinstance(value, type) and hasattr(type(value), "__dlpack__"):
            raise Refusal("a device array must be passed to the kernel as an argument.")
        return static(as_type(value) or value)

    def _table(self, value: Any, name: str) -> Allocation:
        if id(value) not in self._tables:
            array = np.asarray(value)
            kind = t.array_of(t.from_dtype(array.dtype), array.ndim)
            self._guards[id(value), ""] = ("bytes", array, array.tobytes())
            self._tables[id(value)] = Allocation(
                kind, (), "global", array.shape, kind.alignment, name, array
            )
        return self._tables[id(value)]
