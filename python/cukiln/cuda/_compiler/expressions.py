"""Infers the types of expressions."""

from __future__ import annotations

import ast
import enum
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from . import calls, indexing, operators, tree
from . import types as t
from .conversions import choice, constant_integer, item_of, present, truth, unpacking
from .errors import Refusal, Unassigned, blaming
from .library import attributes
from .limits import require_tuple_size
from .scopes import Clash, Scope, assigned_names
from .source import Definition
from .tree import Expr, Variable, in_order, known_value, once

if TYPE_CHECKING:
    from .program import Program

# fmt: off
SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.MatMult: "@", ast.LShift: "<<", ast.RShift: ">>",
    ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.UAdd: "+", ast.USub: "-", ast.Invert: "~",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}
# fmt: on

_USE_AN_ARRAY = "; use a tuple, or cuda.local.array"
_UNSUPPORTED = {
    "List": f"lists are not supported in a kernel{_USE_AN_ARRAY}",
    "ListComp": f"list comprehensions are not supported in a kernel{_USE_AN_ARRAY}",
    "Dict": "dictionaries are not supported in a kernel",
    "DictComp": "dictionaries are not supported in a kernel",
    "Set": "sets are not supported in a kernel",
    "SetComp": "sets are not supported in a kernel",
    "GeneratorExp": "generator expressions are not supported in a kernel; write a loop",
    "JoinedStr": "an f-string can only be an argument of print",
    "NamedExpr": "`:=` is not supported in a kernel; assign on a line of its own",
    "Starred": "`*` can only unpack a tuple into a call or another tuple",
    "Slice": "a slice can only stand in a subscript",
    "ClassDef": "classes cannot be defined in a kernel",
    "ImportFrom": "`import` is not supported in a kernel; import outside it",
    "Import": "`import` is not supported in a kernel; import outside it",
    "Delete": "`del` is not supported in a kernel",
    "YieldFrom": "`yield` is not supported in a kernel",
}
_LARGEST_LITERAL_EXPONENT = 1100
_MOST_LITERAL_BITS = 4096
_NOT_OUTSIDE = object()


def unsupported(node: ast.AST) -> Refusal:
    name = type(node).__name__
    return Refusal(_UNSUPPORTED.get(name, f"`{name.lower()}` is not supported in a kernel") + ".")


def _literal(node: ast.expr, known: dict[ast.expr, Any]) -> Any:
    """Python works out `10**-6` and `2**64 - 1` before Numba sees them, so by its own rules."""
    if node not in known:
        value = _fold(node, known)
        is_vast = isinstance(value, int) and value.bit_length() > _MOST_LITERAL_BITS
        known[node] = None if is_vast and isinstance(node, ast.BinOp) else value
    return known[node]


def _fold(node: ast.expr, known: dict[ast.expr, Any]) -> Any:
    match node:
        case ast.Constant(int() | float() | complex() as value):
            return value
        case ast.UnaryOp(ast.USub(), operand) if (value := _literal(operand, known)) is not None:
            return -value
        case ast.BinOp(left, kind, right) if (
            (b := _literal(right, known)) is not None
            and (a := _literal(left, known)) is not None
            and not (isinstance(kind, ast.Pow | ast.LShift) and abs(b) > _LARGEST_LITERAL_EXPONENT)
        ):
            with suppress(ArithmeticError, KeyError, TypeError, ValueError):
                return operators.PYTHONS[SYMBOLS[type(kind)]](a, b)
    return None


def _comparison(kind: ast.cmpop, left: Expr, right: Expr) -> Expr:
    match kind:
        case ast.Is() | ast.IsNot():
            result = operators.identical(left, right)
        case ast.In() | ast.NotIn():
            result = operators.contains(left, right)
        case _:
            return operators.binary(SYMBOLS[type(kind)], left, right)
    return operators.negation(result) if isinstance(kind, ast.IsNot | ast.NotIn) else result


def arithmetic(kind: ast.operator, left: Expr, right: Expr) -> Expr:
    if isinstance(kind, ast.Mult) and isinstance(left.type, t.Tuple):
        count = constant_integer(right, "what multiplies a tuple")
        require_tuple_size(count * len(left.type.items))
        return once(left, lambda held: unpacking(held, lambda *items: tree.tuple_of(items * count)))
    return in_order([left, right], lambda a, b: operators.binary(SYMBOLS[type(kind)], a, b))


class Expressions:
    """Of one function. `scope` is kept up to date by whoever goes through its statements."""

    def __init__(
        self, program: Program, definition: Definition, parameters: list[Variable]
    ) -> None:
        self.program = program
        self.definition = definition
        self.scope: Scope = {parameter.name: parameter for parameter in parameters}
        self.locals = set(self.scope) | assigned_names(definition.body)
        self._literals: dict[ast.expr, Any] = {}

    def infer(self, node: ast.expr) -> Expr:
        return present(self.infer_optional(node))

    def infer_optional(self, node: ast.expr) -> Expr:
        """For the places that can take None as well as a value."""
        with blaming(self.definition.file, node):
            return self._dispatch(node)

    def condition(self, node: ast.expr) -> Expr:
        """Only the truth matters here, so the operands of `and` need no type in common."""
        with blaming(self.definition.file, node):
            if not isinstance(node, ast.BoolOp):
                return truth(self._dispatch(node))
            is_and, conditions = isinstance(node.op, ast.And), []
            for operand in node.values:
                conditions.append(self.condition(operand))
                if known_value(conditions[-1]) is (not is_and):
                    break
            return operators.logical("&&" if is_and else "||", conditions)

    def _dispatch(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(value):
                return self.program.surroundings.constant(value)
            case ast.Name(name) if name in self.locals:
                return self.read(name)
            case ast.Name() | ast.Attribute():
                return self._named(node)
            case ast.Subscript(ast.Attribute(array, "flat"), key):
                return self._subscript(array, key, indexing.flat_item)
            case ast.Subscript(value, key):
                return self._subscript(value, key, indexing.subscript)
            case ast.Call():
                return calls.infer_call(self, node)
            case ast.Tuple(items):
                return self.spread(items, lambda *values: tree.tuple_of(values))
            case ast.BinOp() | ast.UnaryOp() if (
                literal := _literal(node, self._literals)
            ) is not None:
                return self.program.surroundings.constant(literal)
            case ast.BinOp(left, kind, right):
                return arithmetic(kind, self.infer(left), self.infer(right))
            case ast.UnaryOp(ast.Not(), operand):
                return operators.negation(self.condition(operand))
            case ast.UnaryOp(kind, operand):
                return operators.unary(SYMBOLS[type(kind)], self.infer(operand))
            case ast.BoolOp(kind, operands):
                return self._short_circuit(isinstance(kind, ast.And), operands)
            case ast.Compare(left, kinds, others):
                return self._chain(self.infer_optional(left), kinds, others)
            case ast.IfExp():
                return self._conditional(node)
            case ast.Lambda():
                return tree.static(self.program.nested(self.definition, node))
        raise unsupported(node)

    def read(self, name: str) -> Expr:
        held = self.scope.get(name)
        if held is None:
            raise Unassigned(f"`{name}` is used before it is assigned.")
        if isinstance(held, Clash):
            raise Refusal(f"`{name}` is {held.first} on one path and {held.second} on another.")
        return tree.static(held.type.value) if isinstance(held.type, t.Static) else held

    def _outside(self, node: ast.expr) -> Any:
        """The Python object that `config.TILE` or `np.float32` names, before it is a constant."""
        surroundings = self.program.surroundings
        match node:
            case ast.Name(name) if name not in self.locals:
                return surroundings.name(self.definition.function, name)
            case ast.Attribute(base, name):
                owner = self._outside(base)
                is_value = isinstance(
                    owner, int | float | complex | tuple | np.ndarray | np.generic
                )
                if owner is not _NOT_OUTSIDE and (isinstance(owner, enum.Enum) or not is_value):
                    return surroundings.attribute(owner, name)
        return _NOT_OUTSIDE

    def _named(self, node: ast.Name | ast.Attribute) -> Expr:
        if (outside := self._outside(node)) is not _NOT_OUTSIDE:
            name = node.id if isinstance(node, ast.Name) else node.attr
            return self.program.surroundings.constant(outside, name)
        assert isinstance(node, ast.Attribute)
        return self.attribute(self.infer(node.value), node.attr)

    def attribute(self, owner: Expr, name: str) -> Expr:
        if not isinstance(owner.type, t.Static):
            return attributes.attribute(owner, name)
        if isinstance(owner.type.value, t.Type) and name == "type":  # As in `a.dtype.type`.
            return owner
        surroundings = self.program.surroundings
        value = surroundings.constant(surroundings.attribute(owner.type.value, name), name)
        return once(owner, lambda _: value)

    def _subscript(self, value: ast.expr, inside: ast.expr, use: Callable[..., Expr]) -> Expr:
        """Gives `use` what is indexed, and the keys."""
        keys = inside.elts if isinstance(inside, ast.Tuple) else [inside]
        values = [self.infer(value)]
        for key in keys:
            parts = [key.lower, key.upper, key.step] if isinstance(key, ast.Slice) else [key]
            values += [self.infer(part) if part else tree.static(None) for part in parts]

        def regroup(indexed: Expr, *flat: Expr) -> Expr:
            rest = iter(flat)
            grouped = [
                indexing.Slice(next(rest), next(rest), next(rest))
                if isinstance(key, ast.Slice)
                else next(rest)
                for key in keys
            ]
            return use(indexed, grouped)

        return in_order(values, regroup)

    def spread(self, nodes: list[ast.expr], use: Callable[..., Expr], *first: Expr) -> Expr:
        """Gives `use` the values in order, with those of `*tuple` one by one."""
        is_starred = [isinstance(node, ast.Starred) for node in (*first, *nodes)]
        values = [*first] + [
            self.infer(node.value) if isinstance(node, ast.Starred) else self.infer_optional(node)
            for node in nodes
        ]

        def flatten(*held: Expr) -> Expr:
            flat = []
            for value, starred in zip(held, is_starred, strict=True):
                if not starred:
                    flat.append(value)
                elif isinstance(value.type, t.Tuple):
                    flat += [item_of(value, i) for i in range(len(value.type.items))]
                else:
                    raise Refusal(f"`*` unpacks a tuple, not {value.type}.")
            return use(*flat)

        return (tree.all_once if any(is_starred) else in_order)(values, flatten)

    def _short_circuit(self, is_and: bool, operands: list[ast.expr]) -> Expr:
        first = self.infer_optional(operands[0])
        if len(operands) == 1:
            return first
        if (known := known_value(truth(first))) is not None:
            return self._short_circuit(is_and, operands[1:]) if known == is_and else first
        rest = self._short_circuit(is_and, operands[1:])
        if first.type == rest.type == t.boolean:
            return operators.logical("&&" if is_and else "||", [first, rest])
        if is_and:
            return once(first, lambda x: choice(truth(x), rest, x))
        return once(first, lambda x: choice(truth(x), present(x), rest))

    def _chain(self, left: Expr, kinds: list[ast.cmpop], others: list[ast.expr]) -> Expr:
        other = others[0]
        if isinstance(other, ast.List | ast.Set) and isinstance(kinds[0], ast.In | ast.NotIn):
            other = ast.copy_location(ast.Tuple(other.elts), other)
        right = self.infer_optional(other)
        if len(kinds) == 1:
            return in_order([left, right], lambda a, b: _comparison(kinds[0], a, b))

        def link(a: Expr, b: Expr) -> Expr:
            rest = self._chain(b, kinds[1:], others[1:])
            return operators.logical("&&", [_comparison(kinds[0], a, b), rest])

        return in_order([left, right], lambda a, b: once(b, lambda held: link(a, held)))

    def _conditional(self, node: ast.IfExp) -> Expr:
        condition = self.condition(node.test)
        if (known := known_value(condition)) is not None:
            return self.infer_optional(node.body if known else node.orelse)
        return choice(condition, self.infer_optional(node.body), self.infer_optional(node.orelse))
