"""Puts a kernel, what it calls and its constant arrays together as one C++ source."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

import numpy as np

from . import spelling, tree
from . import types as t
from .emitter import FunctionEmitter
from .options import Options
from .tree import External, Function

_COMPLEX = {t.complex64, t.complex128}
_MANY_ELEMENTS = 200  # See `position_of`, in include/arrays.cuh.
_HEADER_FOR = {"py::atomic::": "atomics", "py::cmath::": "complex", "py::cg::": "cooperation"}


def called_by(kernel: Function) -> list[Function | External]:
    """Callees come before their callers, except around a recursion, and the kernel last."""
    order: list[Function | External] = []
    seen: set[Function | External] = set()

    def visit(function: Function | External) -> None:
        seen.add(function)
        for node in function.expressions() if isinstance(function, Function) else ():
            if isinstance(node, tree.Call) and node.function not in seen:
                visit(node.function)
        order.append(function)

    visit(kernel)
    return order


class Unit:
    def __init__(self, functions: list[Function | External], options: Options) -> None:
        *self._callees, kernel = functions
        assert isinstance(kernel, Function)
        self._kernel, self.options = kernel, options
        self.names = spelling.Names()
        self.type_names = spelling.TypeNames()
        self.kernel_name = self.names.of(kernel, kernel.name)
        for function in self._callees:
            self.names.of(function, function.name)
        self.headers = {"arrays", "threads"}
        self.numbers: list[t.Number] = []  # The kernel's, in the order that a launch meets them.
        self._tables: dict[tuple[int, str], tuple[str, str]] = {}
        self._table_names = spelling.Names()

    def source(self, written: set[int]) -> str:
        """`written` has the positions of the parameters that the kernel may write to."""
        functions = [each for each in self._callees if isinstance(each, Function)]
        prototypes = [
            self._head(f, FunctionEmitter(self, f)) + ";" for f in functions if f.is_recursive
        ]
        definitions = [*map(self._device_function, functions), self._entry(written)]
        externals = {self._declaration(f): None for f in self._callees if isinstance(f, External)}
        tables = [definition for _, definition in self._tables.values()]
        self.headers |= {"complex"} if self.type_names.has_complex else set()
        lines = [
            *(["#define PY_DEBUG"] if self.options.debug else []),
            *(["#define PY_MANY_INDICES"] if self._element_count() > _MANY_ELEMENTS else []),
            *(f'#include "cukiln/python/{name}.cuh"' for name in sorted(self.headers)),
            "",
            *self.type_names.definitions,
            *([*externals, ""] if externals else []),
            *(["namespace tables {", *tables, "}", ""] if tables else []),
            "namespace _cukiln_python {",
            "",
            *([*prototypes, ""] if prototypes else []),
            *(line for definition in definitions for line in [*definition, ""]),
            "}  // namespace _cukiln_python",
        ]
        return "\n".join(lines) + "\n"

    def _element_count(self) -> int:
        functions = [each for each in (*self._callees, self._kernel) if isinstance(each, Function)]
        return sum(isinstance(x, tree.Element) for each in functions for x in each.expressions())

    def note_use_of(self, intrinsic: str) -> None:
        self.headers |= {name for start, name in _HEADER_FOR.items() if intrinsic.startswith(start)}

    def call(self, function: Function | External, arguments: str) -> str:
        if isinstance(function, Function):
            name, kinds = self.names.of(function, ""), {each.type for each in function.parameters}
            # Brackets keep C++ from finding the complex numbers' own `sqrt` or `power` as well.
            return f"({name})({arguments})" if kinds & _COMPLEX else f"{name}({arguments})"
        if not function.gives_status:
            return f"::{function.name}({arguments})"
        pattern = spelling.string(f"RuntimeError: {function.name} gave the status %lld")
        parts = ["PY_HERE", pattern, f"::{function.name}", *filter(None, [arguments])]
        return f"py::call_with_status({', '.join(parts)})"

    def table(self, array: tree.Allocation) -> str:
        """The address of a constant array. Its bytes are given, so that every dtype is exact."""
        assert isinstance(array.type, t.Array)
        key = id(array.contents), array.space
        if key not in self._tables:
            name = self._table_names.of(key, array.name or "table")
            words = np.frombuffer(array.contents.tobytes(), f"u{array.alignment}").tolist() or [0]
            values = textwrap.fill(" ".join(f"{word:#x}," for word in words), 100)
            space = "__constant__" if array.space == "constant" else "__device__ const"
            definition = f"{space} uint{8 * array.alignment} {name}[] = {{\n{values}\n}};"
            self._tables[key] = name, definition
        return f"(const {self.type_names(t.ElementOf(array.type))}*)tables::{self._tables[key][0]}"

    def _result(self, kind: t.Type | None) -> str:
        return "void" if kind is None or isinstance(kind, t.Static) else self.type_names(kind)

    def _declaration(self, function: External) -> str:
        parameters = [*map(self.type_names, function.signature.args)]
        result = self._result(function.signature.return_type)
        if function.gives_status:
            result, parameters = (
                "int",
                [("uint64" if result == "void" else result) + "*", *parameters],
            )
        return f'extern "C" __device__ {result} {function.name}({", ".join(parameters)});'

    def _head(self, function: Function, emitter: FunctionEmitter) -> str:
        inlining = (
            "__forceinline__" if function.is_inlined and not function.is_recursive else "inline"
        )
        name = self.names.of(function, "")
        return (
            f"__device__ {inlining} {self._result(function.result)} {name}({emitter.parameters()})"
        )

    def _device_function(self, function: Function) -> list[str]:
        emitter = FunctionEmitter(self, function)
        return emitter.define(self._head(function, emitter))

    def _entry(self, written: set[int]) -> list[str]:
        emitter = FunctionEmitter(self, self._kernel)
        own_names = [emitter.variable(each) for each in self._kernel.parameters]
        parameters: list[str] = []
        prologue = []
        for position, (each, name) in enumerate(
            zip(self._kernel.parameters, own_names, strict=True)
        ):
            if isinstance(each.type, t.Number):
                self.numbers.append(each.type)
                parameters.append(f"{self.type_names(each.type)} {name}")
            elif not isinstance(each.type, t.Static):
                entry = _Argument(self, emitter.names, each.name, position in written)
                prologue.append(f"auto {name} = {entry.value(each.type)};")
                parameters += entry.parameters
        bounds = ", ".join(map(str, self.options.launch_bounds))
        bounds = f"__launch_bounds__({bounds}) " if bounds else ""
        head = f"__global__ void {bounds}{self.kernel_name}({', '.join(parameters)})"
        return emitter.define(head, tuple(prologue))


class _Argument:
    """A kernel's array, record or tuple, put together from the parameters that a launch passes."""

    def __init__(self, unit: Unit, names: spelling.Names, name: str, is_written: bool) -> None:
        self._unit, self._names, self._name, self._is_written = unit, names, name, is_written
        self.parameters: list[str] = []

    def _parameter(self, kind: str, role: str) -> str:
        name = self._names.of(object(), f"{self._name}_{role}")
        self.parameters.append(f"{kind} {name}")
        return name

    def value(self, kind: t.Type) -> str:
        spell = self._unit.type_names
        match kind:
            case t.Number():
                self._unit.numbers.append(kind)
                return self._parameter(spell(kind), "item")
            case t.Tuple(items):
                return f"{spell(kind)}{{{', '.join(map(self.value, items))}}}"
            case t.Array():
                maker = "dense" if kind.layout == "C" else "strided"
                return f"py::{maker}({', '.join(self._array(kind))})"
        return "py::Nothing{}"

    def _array(self, kind: t.Array) -> Iterator[str]:
        element = self._unit.type_names(t.ElementOf(kind))
        yield spelling.string(f"`{self._name}`")
        if kind.is_by_value:
            yield "&" + self._parameter(element, "bytes")
        else:
            yield self._parameter(
                f"{element}*" if self._is_written else f"const {element}*", "data"
            )
        if kind.ndim == 0:
            yield "py::Extents<0>{}"
        elif kind.layout == "C":
            yield self._parameter(f"py::Extents<{kind.ndim}>", "shape")
        else:
            yield self._parameter(f"py::Layout<{kind.ndim}>", "layout")
