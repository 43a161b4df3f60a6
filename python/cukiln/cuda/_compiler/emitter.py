"""Spells one typed function in C++."""

from __future__ import annotations

import math
import re
import sys
from collections import defaultdict
from typing import TYPE_CHECKING

from cukiln import _core

from . import spelling, tree
from . import types as t
from .tree import Expr, Statement, Variable

if TYPE_CHECKING:
    from .unit import Unit

# From the loosest. Where C++'s order is easy to misread, operators share a level and get brackets.
_LEVELS = [("?",), ("||",), ("&&",), ("&", "|", "^", "==", "!=", "<", "<=", ">", ">=", "<<", ">>")]
_LEVELS += [("+", "-"), ("*", "/")]
_LEVEL_OF = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
_PREFIX, _ATOM = len(_LEVELS), len(_LEVELS) + 1
_CAN_FAIL = re.compile(
    "py::(raise|divisor|present|step|item|pick|flat|reshaped|reinterpreted|broadcast)"
)
_CHAINS = ({"||"}, {"&&"}, {"&"}, {"|"}, {"^"}, {"+", "-"}, {"*", "/"})  # These need no brackets.


def _is_harmless(value: Expr) -> bool:
    """Whether it reads no memory and cannot fail."""
    kinds = (
        tree.Constant
        | Variable
        | tree.Register
        | tree.Operator
        | tree.Cast
        | tree.Member
        | tree.Item
    )
    return all(isinstance(node, kinds) for node in value.walk())


def _unbranched(condition: Expr) -> Expr:
    """`&` for `&&` where nothing can tell them apart. It is quicker than the extra branch."""
    if not (isinstance(condition, tree.Operator) and condition.symbol in ("&&", "||")):
        return condition
    symbol = condition.symbol[0] if _is_harmless(condition.operands[1]) else condition.symbol
    left, right = condition.operands
    return tree.Operator(t.boolean, (_unbranched(left), _unbranched(right)), symbol)


class Lines:
    """Text whose lines the C++ compiler takes for those of a Python file."""

    def __init__(self, file: str) -> None:
        self.text: list[str] = []
        self._file: str | None = file  # Until it has been named.
        self._next = 0  # The number that the next line would have.
        self._is_open = False  # Whether the last line can take a further statement.
        self.depth = 0

    def add(self, code: str, line: int | None = None, *, is_simple: bool = False) -> None:
        if is_simple and self._is_open and line == self._next - 1:
            self.text[-1] += f" {code}"
            return
        if line == self._next + 1 and self._file is None:
            self.text.append("")
        elif line is not None and line != self._next:
            self.text.append(
                f"#line {line} {spelling.string(self._file)}" if self._file else f"#line {line}"
            )
            self._file = None
        self._next = (line or self._next) + 1
        self._is_open = line is not None and (is_simple or code.startswith("for "))
        self.text.append("  " * self.depth + code)


class FunctionEmitter:
    def __init__(self, unit: Unit, function: tree.Function) -> None:
        self._unit, self._function = unit, function
        self._type = unit.type_names
        self.names = spelling.Names(unit.names)
        self.lines = Lines(function.file.name_in_cpp)

    def variable(self, variable: Variable) -> str:
        kind = variable.type
        hint = kind.name if isinstance(kind, t.Number) and " " not in variable.name else ""
        return self.names.of(variable.key, variable.name, hint)

    def parameters(self) -> str:
        return ", ".join(
            f"{self._type(p.type)} {self.variable(p)}" for p in self._function.parameters
        )

    def define(self, head: str, prologue: tuple[str, ...] = ()) -> list[str]:
        self.lines.add(f"{head} {{", self._function.line)
        self.lines.depth += 1
        for declaration in (*prologue, *self._declarations()):
            self.lines.add(declaration)
        body = self._function.body
        is_last_needless = (
            body and isinstance(body[-1], tree.Return) and not self._has_work(body[-1])
        )
        self._statements(body[:-1] if is_last_needless else body)
        self._close()
        return self.lines.text

    @staticmethod
    def _has_work(statement: Statement) -> bool:
        value = statement.expressions[-1]
        return value.has_effect or not isinstance(value.type, t.Static)

    def _declarations(self) -> list[str]:
        function = self._function
        counters = [
            s.expressions[0] for s in tree.statements_in(function.body) if isinstance(s, tree.For)
        ]
        seen = {
            each.key for each in [*function.parameters, *counters] if isinstance(each, Variable)
        }
        by_type: dict[str, list[str]] = defaultdict(list)
        arrays: dict[tree.Allocation, None] = {}
        for node in function.expressions():
            node = node.variable if isinstance(node, tree.Let) else node
            if isinstance(node, tree.Allocation) and node.contents is None:
                arrays[node] = None
            elif isinstance(node, Variable) and node.key not in seen:
                seen.add(node.key)
                if not isinstance(node.type, t.Static):
                    by_type[self._type(node.type)].append(self.variable(node) + "{}")
        return [
            *map(self._memory, arrays),
            *(f"{kind} {', '.join(all)};" for kind, all in by_type.items()),
        ]

    def _memory(self, array: tree.Allocation) -> str:
        assert isinstance(array.type, t.Array)
        space = "__shared__ " if array.space == "shared" else ""
        aligned = f"__align__({array.alignment}) " if array.alignment > array.type.alignment else ""
        name = self.names.of(array, f"{array.name or array.space}_memory")
        element = self._type(t.ElementOf(array.type))
        return f"{space}{aligned}{element} {name}[{math.prod(array.shape)}];"

    # Statements.

    def _close(self) -> None:
        self.lines.depth -= 1
        self.lines.add("}")

    def _open(self, head: str, line: int | None, block: list[Statement]) -> None:
        self.lines.add(f"{head} {{", line)
        self.lines.depth += 1
        self._statements(block)

    def _simple(self, code: str, line: int) -> None:
        self.lines.add(f"{code};", line, is_simple=True)

    def _statements(self, block: list[Statement]) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        line = statement.line
        match statement, statement.expressions:
            case tree.Assign(), (target, value):
                self._assign(target, value, line)
            case tree.Evaluate(), (value,):
                self._evaluate(value, line)
            case tree.Return(), (value,) if isinstance(value.type, t.Static):
                self._evaluate(value, line)
                self._simple("return", line)
            case tree.Return(), (value,):
                self._simple(f"return {self._plain(self._hoisted(value, line))}", line)
            case tree.If(), _:
                self._if(statement, "if")
            case tree.While(), (condition,):
                self._open(
                    f"while ({self.code(_unbranched(condition))})", line, statement.blocks[0]
                )
                self._close()
            case tree.For(), (Variable() as counter, positions):
                head = f"const {counter.type} {self.variable(counter)} : {self.code(positions)}"
                self._open(f"for ({head})", line, statement.blocks[0])
                self._close()
            case _:
                self._simple("break" if isinstance(statement, tree.Break) else "continue", line)

    def _if(self, statement: Statement, keyword: str) -> None:
        body, orelse = statement.blocks
        condition = self.code(_unbranched(statement.expressions[0]))
        self._open(f"{keyword} ({condition})", statement.line, body)
        self.lines.depth -= 1
        if len(orelse) == 1 and isinstance(orelse[0], tree.If):
            self._if(orelse[0], "} else if")
        elif orelse:
            self._open("} else", None, orelse)
            self._close()
        else:
            self.lines.add("}")

    def _hoisted(self, value: Expr, line: int) -> Expr:
        while isinstance(value, tree.Let):
            self._assign(value.variable, value.operands[0], line)
            value = value.operands[1]
        return value

    def _evaluate(self, value: Expr, line: int) -> None:
        value = self._hoisted(value, line)
        if isinstance(value, tree.Call | tree.Intrinsic):
            self._simple(self._call(value), line)
        elif not tree.is_stable(value):
            self._simple(f"static_cast<void>({self.code(value)})", line)

    def _assign(self, target: Expr, value: Expr, line: int) -> None:
        if isinstance(value.type, t.Static):
            self._evaluate(value, line)
            return
        value = self._hoisted(value, line)
        place = self._element(target) if isinstance(target, tree.Element) else self.code(target)
        self._simple(f"{place} = {self._plain(value)}", line)

    # Expressions.

    def code(self, value: Expr, least_level: int = 0) -> str:
        code, level = self._spell(value)
        return code if level >= least_level else f"({code})"

    def _plain(self, value: Expr, least_level: int = 0) -> str:
        """Where the context settles an integer's type, a small one needs no suffix."""
        is_integer = isinstance(value.type, t.Number) and value.type.kind in "iu"
        if isinstance(value, tree.Constant) and is_integer and 0 <= value.value < 1 << 31:
            return str(int(value.value))
        return self.code(value, least_level)

    def _list(self, values: tuple[Expr, ...]) -> str:
        return ", ".join([self.code(each) for each in values])

    def _spell(self, value: Expr) -> tuple[str, int]:
        if isinstance(value, tree.Operator):
            return self._operator(value)
        code = self._atom(value)
        return code, _PREFIX if code.startswith("-") else _ATOM

    def _atom(self, value: Expr) -> str:
        kind, operands = value.type, value.operands
        match value:
            case tree.Text():
                return spelling.string(value.value)
            case tree.Constant() | Variable() if isinstance(kind, t.Static):
                return "py::Nothing{}"
            case tree.Constant() if isinstance(kind, t.Number):
                self._type(kind)
                return spelling.number(value.value, kind)
            case Variable():
                return self.variable(value)
            case tree.Register():
                return value.name
            case tree.Cast():
                inner = self.code(operands[0], _ATOM if isinstance(kind, t.Array) else 0)
                return inner if isinstance(kind, t.Array) else f"{self._type(kind)}({inner})"
            case tree.Aggregate():
                return f"{self._type(kind)}{{{self._list(operands)}}}"
            case tree.Member():
                return f"{self.code(operands[0], _ATOM)}.{value.name}"
            case tree.Item() if isinstance(whole := operands[0].type, t.Tuple):
                access = f"[{value.position}]" if whole.is_uniform else f".item{value.position}"
                return self.code(operands[0], _ATOM) + access
            case tree.Element() if isinstance(array := operands[0].type, t.Array):
                return self._element(value) + ("" if array.is_aligned else ".value()")
            case tree.Allocation():
                return self._allocation(value)
            case tree.Let():
                is_kept = not isinstance(value.variable.type, t.Static)
                target = f"{self.variable(value.variable)} = " if is_kept else ""
                return f"({target}{self._list(operands)})"
        assert isinstance(value, tree.Call | tree.Intrinsic)
        return (
            f"({self._call(value)}, py::Nothing{{}})"
            if isinstance(kind, t.Static)
            else self._call(value)
        )

    def _element(self, element: Expr) -> str:
        array, *indices = element.operands
        owner, parts = self.code(array, _ATOM), [*map(self._plain, indices)]
        if sys.platform == "win32" or _core._toolkit_version() < (12, 9):  # See PY_CALLER.
            parts.append("PY_HERE")
        return f"{owner}[{{{', '.join(parts)}}}]"

    def _allocation(self, array: tree.Allocation) -> str:
        memory = self.names.of(array, "") if array.contents is None else self._unit.table(array)
        name = spelling.string(f"`{array.name}`" if array.name else f"a {array.space} array")
        extents = ", ".join(map(str, array.shape))
        return f"py::dense({name}, {memory}, py::Extents<{len(array.shape)}>{{{extents}}})"

    def _operator(self, value: tree.Operator) -> tuple[str, int]:
        symbol, operands = value.symbol, value.operands
        if len(operands) == 1:
            return symbol + self.code(operands[0], _ATOM), _PREFIX
        level = _LEVEL_OF[symbol]
        if len(operands) == 3:
            condition, if_true, if_false = [self.code(each, level + 1) for each in operands]
            return f"{condition} ? {if_true} : {if_false}", level
        inner = _PREFIX if symbol in ("&", "|", "^", "<<", ">>") else level + 1 + (symbol == "||")
        left, right = operands
        is_chained = any({symbol, getattr(left, "symbol", "")} <= chain for chain in _CHAINS)
        spell_left = (
            self.code if isinstance(right, tree.Constant) or symbol in ("<<", ">>") else self._plain
        )
        first = spell_left(left, level if is_chained else inner)
        return f"{first} {symbol} {self._plain(right, inner)}", level

    def _call(self, call: tree.Call | tree.Intrinsic) -> str:
        arguments = self._list(call.operands)
        if isinstance(call, tree.Call):
            return self._unit.call(call.function, arguments)
        if call.name == "py::divisor" and not self._unit.options.debug:
            return self.code(call.operands[0], _ATOM)
        self._unit.note_use_of(call.name)
        arguments += ", PY_HERE" if _CAN_FAIL.fullmatch(call.name) else ""
        parameters = [
            str(each) if isinstance(each, int) else self._type(each) for each in call.parameters
        ]
        template = f"<{', '.join(parameters)}>" if parameters else ""
        return f"{call.name}{template}({arguments})"
