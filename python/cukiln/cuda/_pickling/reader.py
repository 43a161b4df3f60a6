"""Makes a kernel again from its description. None of the kernel's file is run."""

from __future__ import annotations

import builtins
import enum
import struct
from collections import deque, namedtuple
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import CellType, FunctionType
from typing import Any

import numpy as np

from cukiln._pickles import dtypes, exceptions
from cukiln.cuda._compiler import types as t
from cukiln.cuda._compiler.options import Options
from cukiln.cuda._compiler.source import code_at, remember_source
from cukiln.cuda._compiler.tree import External
from cukiln.cuda._dispatcher import Dispatcher
from cukiln.cuda._linking import SourceWithHeaders
from cukiln.cuda._reduce import Reduce

from . import library

Node = dict[str, Any]


def _stand_in(class_name: str, name: str | None, **members: object) -> Any:
    stand_in = type(class_name, (), members)()
    if name is not None:
        stand_in.__name__ = name
    return stand_in


def _tuple_class(name: str, fields: Iterable[str], defaults: Iterable[object] = ()) -> Any:
    make: Any = namedtuple
    return make(name, fields, rename=True, defaults=defaults)


class Reader:
    def __init__(self, description: Any, blobs: Sequence[bytes]) -> None:
        self._description, self._blobs = description, blobs
        self._made: dict[int, object] = {}
        self._unfilled: deque[tuple[Any, Node]] = deque()  # Filling them later allows cycles.

    def read(self) -> object:
        root = self._value(self._description["root"])
        while self._unfilled:
            self._fill(*self._unfilled.popleft())
        return root

    def _values(self, forms: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(map(self._value, forms))

    def _by_name(self, forms: dict[str, Any]) -> dict[str, Any]:
        return {name: self._value(form) for name, form in forms.items()}

    def _value(self, form: Any) -> Any:
        match form:
            case None | bool() | str():
                return form
            case ["int", digits]:
                return int(digits, 16)
            case ["float", digits]:
                return struct.unpack("<d", bytes.fromhex(digits))[0]
            case ["complex", real, imaginary]:
                return complex(self._value(real), self._value(imaginary))
            case ["number", dtype, digits]:
                return np.frombuffer(bytes.fromhex(digits), dtypes.dtype_from(dtype))[0]
            case ["bytes", blob]:
                return self._blobs[blob]
            case ["tuple", items, None]:
                return self._values(items)
            case ["tuple", items, fields]:
                return _tuple_class("tuple", fields)(*self._values(items))
            case ["dtype", dtype]:
                return dtypes.dtype_from(dtype)
            case ["signature", result, parameters]:
                return t.Signature(self._value(result), self._values(parameters))
            case ["library", module, path]:
                return library.named(module, path)
            case ["object", place]:
                if place not in self._made:
                    node = self._description["objects"][place]
                    self._made[place] = self._object(node)
                    self._unfilled.append((self._made[place], node))
                return self._made[place]
        return self._type(form)

    def _type(self, form: Any) -> Any:
        match form:
            case ["number type", name]:
                return t.NUMBERS[name]
            case ["record type", dtype]:
                return t.from_dtype(dtypes.dtype_from(dtype))
            case ["array type", element, ndim, layout, is_aligned]:
                array = t.array_of(self._type(element), ndim, layout)
                return array if is_aligned else replace(array, alignment=1)
            case ["tuple type", items, fields]:
                return t.Tuple(self._values(items), tuple(fields))
            case ["pointer type", element]:
                return t.Pointer(self._type(element))
            case ["void type"]:
                return t.none
        raise ValueError(f"{form!r} is no value")

    def _object(self, node: Node) -> object:
        match node["kind"]:
            case "function":
                return self._function(node)
            case "kernel":
                return Dispatcher(self._value(node["function"]), self._options(node))
            case "reduce":
                return Reduce(self._value(node["function"]))
            case "declaration":
                signature, link = self._value(node["signature"]), self._links(node["link"])
                gives_status = node["abi"] == "numba"
                return External(node["name"], signature, gives_status, link, node["cooperative"])
            case "table" | "record":
                flat = np.frombuffer(self._blobs[node["data"]], dtypes.dtype_from(node["dtype"]))
                return flat.reshape(node["shape"]) if node["kind"] == "table" else flat[0]
            case "member":
                make: Any = enum.Enum
                class_name, name = node["names"]
                return make(class_name, {name: self._value(node["value"])})[name]
            case "tuple class":
                return _tuple_class(node["name"], node["fields"], self._values(node["defaults"]))
            case "exception":
                return exceptions.class_from(*node["class"])
            case "container":
                return getattr(builtins, node["class"])()
            case "device array":
                return _stand_in("Array", None, __dlpack__=None)
            case "from_buffer":
                return _stand_in("FFI", "from_buffer")
            case "namespace":
                return _stand_in(node["class"], node["name"])
        raise ValueError(f"{node['kind']!r} is no kind of object")

    def _function(self, node: Node) -> FunctionType:
        file, text = self._description["files"][node["file"]]
        code = code_at(text, *node["place"]).replace(co_filename=file)
        function = FunctionType(code, {}, closure=tuple(CellType() for _ in code.co_freevars))
        function.__module__, function.__qualname__, function.__name__ = node["names"]
        remember_source(function, text)
        return function

    def _options(self, node: Node) -> Options:
        return Options(
            signatures=list(self._values(node["signatures"])),
            is_inlined=node["inline"],
            link=self._links(node["link"]),
            is_device=node["device"],
            debug=node["debug"],
            launch_bounds=tuple(node["launch_bounds"]),
            for_nvrtc=tuple(node["options"]),
        )

    def _links(self, links: list[Node]) -> tuple[SourceWithHeaders, ...]:
        return tuple(
            SourceWithHeaders(
                self._blobs[each["data"]],
                each["name"],
                tuple((name, self._blobs[blob]) for name, blob in each["headers"].items()),
            )
            for each in links
        )

    def _fill(self, made: Any, node: Node) -> None:
        if "attributes" in node:
            vars(made).update(self._by_name(node["attributes"]))
        if node["kind"] != "function":
            return
        cells = dict(zip(made.__code__.co_freevars, made.__closure__ or (), strict=True))
        for name, value in self._by_name(node["outside"]).items():
            if name in cells:
                cells[name].cell_contents = value
            else:
                made.__globals__[name] = value
        made.__defaults__ = self._values(node["defaults"]) or None
        made.__kwdefaults__ = self._by_name(node["keyword defaults"]) or None
