"""Describes a kernel with all that the compiler could reach from it, as that is now."""

from __future__ import annotations

import ast
import enum
import struct
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from pickle import PicklingError
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from cukiln import _core
from cukiln._pickles import dtypes, exceptions
from cukiln.cuda._compiler import types as t
from cukiln.cuda._compiler.errors import Refusal
from cukiln.cuda._compiler.scopes import free_names
from cukiln.cuda._compiler.signatures import as_type
from cukiln.cuda._compiler.source import excerpt, read_definition, remembered_source
from cukiln.cuda._compiler.surroundings import is_same_constant
from cukiln.cuda._compiler.tree import External
from cukiln.cuda._dispatcher import Dispatcher
from cukiln.cuda._linking import CUSource, as_bytes, headers_of
from cukiln.cuda._reduce import Reduce

from . import library

_MOST_OBJECTS = 20_000

Node = dict[str, Any]


@dataclass
class _Owner:
    """An object whose attributes a kernel may read."""

    value: object
    attributes: dict[str, Any]
    tried: set[str] = field(default_factory=set)


def _is_from_buffer(value: object) -> bool:
    return getattr(value, "__name__", "") == "from_buffer" and "ffi" in repr(value).lower()


def _type_behind(value: object) -> t.Type | None:
    try:
        return as_type(value)
    except Refusal:
        return None


class Writer:
    def __init__(self) -> None:
        self.blobs: list[bytes] = []
        self.has_links = False
        self._objects: list[Node] = []
        self._places: dict[int, tuple[int, object]] = {}  # The object is held, and so its id.
        self._lines: dict[tuple[str, str], set[int]] = {}  # Where functions are, in each file.
        self._unread: deque[tuple[Node, FunctionType, Iterable[str]]] = deque()
        self._owners: list[_Owner] = []
        # An object can be renamed and passed on, so any of these may be asked of any owner.
        self._attribute_names: set[str] = set()
        self._is_guessing = False

    def describe(self, root: object) -> dict[str, Any]:
        form = self._value(root)
        while self._unread or any(each.tried != self._attribute_names for each in self._owners):
            while self._unread:
                self._read_surroundings(*self._unread.popleft())
            self._is_guessing = True
            for owner in self._owners:
                self._read_attributes(owner)
        files = [[name, excerpt(text, lines)] for (name, text), lines in self._lines.items()]
        return {"root": form, "files": files, "objects": self._objects}

    def _blob(self, data: bytes) -> int:
        self.blobs.append(data)
        return len(self.blobs) - 1

    def _values(self, values: Iterable[object]) -> list[Any]:
        return [self._value(each) for each in values]

    def _value(self, value: Any) -> Any:
        match value:
            case enum.Enum():
                pass
            case np.generic() if not isinstance(value, np.void | str | bytes):
                return ["number", dtypes.form_of(value.dtype), value.tobytes().hex()]
            case None | bool():
                return value
            case int():
                return ["int", hex(value)]
            case str():
                return str(value)
            case float():
                return ["float", struct.pack("<d", value).hex()]
            case complex():
                return ["complex", self._value(value.real), self._value(value.imag)]
            case bytes():
                return ["bytes", self._blob(bytes(value))]
            case tuple():
                return ["tuple", self._values(value), getattr(value, "_fields", None)]
            case np.dtype() if not value.hasobject:
                return ["dtype", dtypes.form_of(value)]
            case t.Signature():
                return ["signature", self._value(value.return_type), self._values(value.args)]
            case t.Type():
                return self._type(value)
        if name := library.name_of(value):
            return ["library", *name]
        if kind := _type_behind(value):
            return self._type(kind)
        if id(value) not in self._places:
            if len(self._objects) >= _MOST_OBJECTS:
                raise PicklingError(f"a kernel's globals lead to over {_MOST_OBJECTS} objects")
            self._places[id(value)] = len(self._objects), value
            node: Node = {}
            self._objects.append(node)
            node.update(self._node(value, node))
        return ["object", self._places[id(value)][0]]

    def _type(self, kind: t.Type) -> list[Any]:
        match kind:
            case t.Number():
                return ["number type", kind.name]
            case t.Record():
                return ["record type", dtypes.form_of(kind.dtype)]
            case t.Array():
                element = self._type(kind.element)
                return ["array type", element, kind.ndim, kind.layout, kind.is_aligned]
            case t.Tuple():
                return ["tuple type", self._values(kind.items), kind.fields]
            case t.Pointer():
                return ["pointer type", self._type(kind.element)]
            case t.Static(None):
                return ["void type"]
        raise PicklingError(f"the type of {kind} cannot be pickled")

    def _node(self, value: Any, node: Node) -> Node:
        match value:
            case Dispatcher():
                return self._kernel(value)
            case FunctionType() if found := self._function(value, node):
                return found
            case Reduce():
                return {"kind": "reduce", "function": self._value(value._combine)}
            case External():
                return {
                    "kind": "declaration",
                    "name": value.name,
                    "signature": self._value(value.signature),
                    "abi": "numba" if value.gives_status else "c",
                    "link": self._links(value.link),
                    "cooperative": value.is_cooperative,
                }
            case np.ndarray() | np.void() if not value.dtype.hasobject:
                return {
                    "kind": "table" if isinstance(value, np.ndarray) else "record",
                    "dtype": dtypes.form_of(value.dtype),
                    "shape": value.shape,
                    "data": self._blob(np.asarray(value).tobytes()),
                }
            case enum.Enum() if isinstance(value.value, int | float):
                names = [type(value).__name__, str(value.name)]
                return {"kind": "member", "names": names, "value": self._value(value.value)}
            case type() if issubclass(value, tuple) and hasattr(value, "_fields"):
                defaults = getattr(value, "_field_defaults", {}).values()
                return {
                    "kind": "tuple class",
                    "name": value.__name__,
                    "fields": value._fields,
                    "defaults": self._values(defaults),
                }
            case type() if issubclass(value, Exception):
                return {"kind": "exception", "class": exceptions.form_of(value)}
        return self._stand_in(value)

    def _stand_in(self, value: Any) -> Node:
        """A kernel can only read the attributes of any other object, so those are enough."""
        # The compiler refuses these, in words of its own, if the code that reads them is reached.
        for container in (list, dict, set):
            if isinstance(value, container):
                return {"kind": "container", "class": container.__name__}
        if not isinstance(value, type) and hasattr(type(value), "__dlpack__"):
            return {"kind": "device array"}
        if _is_from_buffer(value):
            return {"kind": "from_buffer"}
        if isinstance(getattr(value, "py_func", None), FunctionType):  # Numba's are called so.
            self._attribute_names.add("py_func")
        name = getattr(value, "__name__", None)
        return {
            "kind": "namespace",
            "class": type(value).__name__,
            "name": name if isinstance(name, str) else None,
            "attributes": self._attributes_of(value),
        }

    def _attributes_of(self, value: object, hidden: Iterable[str] = ()) -> dict[str, Any]:
        """They are filled in later, as the names come to light."""
        if isinstance(value, FunctionType | Dispatcher):
            own = {name: each for name, each in vars(value).items() if name not in hidden}
            value = SimpleNamespace(**own)
        self._owners.append(owner := _Owner(value, {}))
        return owner.attributes

    def _read_attributes(self, owner: _Owner) -> None:
        for name in sorted(self._attribute_names - owner.tried):
            owner.tried.add(name)
            try:
                value, again = getattr(owner.value, name), getattr(owner.value, name)
            except Exception:  # The name may be meant for another object altogether.
                continue
            if is_same_constant(value, again) or _is_from_buffer(value):
                owner.attributes[name] = self._value(value)

    def _kernel(self, kernel: Dispatcher) -> Node:
        options = kernel._options
        function = self._value(kernel.py_func)
        if function[0] == "object" and self._objects[function[1]].get("kind") == "namespace":
            return self._stand_in(kernel)
        return {
            "kind": "kernel",
            "function": function,
            "signatures": self._values(options.signatures),
            "inline": options.is_inlined,
            "link": self._links(options.link),
            "device": options.is_device,
            "debug": options.debug,
            "launch_bounds": options.launch_bounds,
            "options": options.for_nvrtc,
            "attributes": self._attributes_of(kernel, hidden=["py_func"]),
        }

    def _function(self, function: FunctionType, node: Node) -> Node | None:
        code = function.__code__
        if str(function.__module__).partition(".")[0] == "numpy":
            return None
        try:
            tree = read_definition(function).node
        except Refusal as refusal:
            if self._is_guessing:
                return None
            raise PicklingError(f"cannot pickle {function.__name__}: {refusal}") from None
        file = code.co_filename, remembered_source(function)
        self._lines.setdefault(file, set()).add(tree.lineno)
        self._attribute_names |= {x.attr for x in ast.walk(tree) if isinstance(x, ast.Attribute)}
        self._unread.append((node, function, free_names(tree)))
        return {
            "kind": "function",
            "file": list(self._lines).index(file),
            "place": [code.co_name, code.co_firstlineno, tree.col_offset],
            "names": [function.__module__, function.__qualname__, function.__name__],
            "attributes": self._attributes_of(function),
        }

    def _read_surroundings(self, node: Node, function: FunctionType, names: Iterable[str]) -> None:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        node["outside"] = outside = {}
        for name in sorted(names):
            try:
                value = cells[name].cell_contents if name in cells else function.__globals__[name]
            except (
                KeyError,
                ValueError,
            ):  # A builtin, or else the compiler will say what is amiss.
                continue
            outside[name] = self._value(value)
        node["defaults"] = self._values(function.__defaults__ or ())
        keywords = function.__kwdefaults__ or {}
        node["keyword defaults"] = {name: self._value(each) for name, each in keywords.items()}

    def _links(self, inputs: Iterable[Path | CUSource]) -> list[Node]:
        links = []
        name: str | None
        for each in inputs:
            self.has_links = True
            if isinstance(each, Path):
                name, (data, headers) = str(each), _core._read_with_headers(each)
            else:
                name, data, headers = each.name, as_bytes(each.data), headers_of(each)
            places = {header: self._blob(text) for header, text in headers.items()}
            links.append({"name": name, "data": self._blob(data), "headers": places})
        return links
