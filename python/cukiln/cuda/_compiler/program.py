"""A kernel and all that it calls, each function typed once for each choice of argument types."""

from __future__ import annotations

from types import FunctionType
from typing import Any

from . import limits, tree
from .conversions import convert
from .errors import File, Refusal
from .options import Options
from .scopes import assigned_names, free_names, parameter_names
from .source import Definition, FunctionNode, read_definition
from .statements import Body
from .surroundings import Surroundings
from .tree import Function, Variable
from .types import Type


def _variables_of(definition: Definition) -> set[str]:
    return assigned_names(definition.body) | set(parameter_names(definition.node))


def _owner_of(name: str, definition: Definition | None) -> Definition | None:
    while definition is not None and name not in _variables_of(definition):
        definition = definition.parent
    return definition


class Program:
    def __init__(self) -> None:
        self.surroundings = Surroundings()
        self.exceptions: dict[str, type[Exception]] = {}
        self.link: list[Any] = []
        self.users_line: tuple[File, int] | None = None  # The one that is being typed.
        self._definitions: dict[object, Definition] = {}
        self._functions: dict[object, Function] = {}
        self._unfinished: list[Function] = []

    def define(self, function: FunctionType) -> Definition:
        if function not in self._definitions:
            self.surroundings.attribute(function, "__code__")
            self._definitions[function] = read_definition(function)
        return self._definitions[function]

    def nested(self, parent: Definition, node: FunctionNode) -> Definition:
        fresh = Definition(node, parent.file, parent.function, parent)
        return self._definitions.setdefault((parent, node), fresh)

    def captures(self, nested: Definition) -> set[str]:
        """The variables of the functions around a nested one that it uses."""
        return {name for name in free_names(nested.node) if _owner_of(name, nested.parent)}

    def sees_variable(self, caller: Definition, nested: Definition, name: str) -> bool:
        return _owner_of(name, caller) is _owner_of(name, nested.parent)

    def is_being_typed(self, definition: Definition) -> bool:
        place = definition.file, definition.node.lineno
        return any((each.file, each.line) == place for each in self._unfinished)

    def specialise(
        self,
        definition: Definition,
        parameters: list[Variable],
        result: Type | None,
        options: Options,
    ) -> Function:
        # Our own functions are compiled for each call, so that a fault is at the user's line.
        called_at = self.users_line if definition.file.is_ours else None
        key = definition, tuple((p.key, repr(p.known)) for p in parameters), result, called_at
        if (known := self._functions.get(key)) is not None:
            if known in self._unfinished:
                for each in self._unfinished[self._unfinished.index(known) :]:
                    each.is_recursive = True
            return known
        if len(self._unfinished) >= limits.CALL_DEPTH:
            raise Refusal(
                f"calls nest over {limits.CALL_DEPTH} deep, each with new argument types."
            )
        line = definition.node.lineno
        function = Function(definition.name, definition.file, line, parameters, result)
        function.is_inlined = options.is_inlined
        self.link += options.link

        earlier, callers_line = dict(self._functions), self.users_line
        self._unfinished.append(function)
        try:
            while True:
                self._functions = {**earlier, key: function}
                assumed, body = function.result, Body(self, definition, function)
                function.body = body.infer_body(is_result_declared=result is not None)
                # Calls of itself took the result type that was known when they were met.
                if not function.is_recursive or function.result == assumed:
                    break
        finally:
            self._unfinished.pop()
            self.users_line = callers_line
        if body.refusals:
            self._functions = earlier
            raise body.first_refusal()
        _finish(function)
        if called_at is not None:
            _move(function, *called_at)
        return function


def _move(function: Function, file: File, line: int) -> None:
    function.file, function.line = file, line
    for statement in tree.statements_in(function.body):
        statement.line = line


def _finish(function: Function) -> None:
    function.result = result = function.result or tree.static(None).type
    function.has_effect = False
    for statement in tree.statements_in(function.body):
        if isinstance(statement, tree.Return):
            statement.expressions = (convert(statement.expressions[0], result),)
        is_store = isinstance(statement, tree.Assign) and isinstance(
            statement.expressions[0], tree.Element
        )
        function.has_effect |= is_store or any(each.has_effect for each in statement.expressions)
