"""The typed tree. Every conversion is explicit in it, and every operator is the machine's."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import types as t
from .errors import File
from .types import Type


@dataclass(eq=False)
class Expr:
    type: Type
    operands: tuple[Expr, ...]

    def __post_init__(self) -> None:
        is_effectful = isinstance(self, Intrinsic | Call) and self.is_effectful
        self.has_effect: bool = is_effectful or any(each.has_effect for each in self.operands)

    def walk(self) -> Iterator[Expr]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.operands))


@dataclass(eq=False)
class Constant(Expr):
    """A number, or the object of a static type."""

    value: Any


@dataclass(eq=False)
class Variable(Expr):
    """A Python name has one variable for each type that it holds."""

    name: str
    known: Any = None  # The number, or tuple of them, that it is sure to hold here.

    @property
    def key(self) -> tuple[str, Type]:
        return self.name, self.type


@dataclass(eq=False)
class Register(Expr):
    name: str


@dataclass(eq=False)
class Operator(Expr):
    """On one, two or three operands, of which the first of three chooses between the others."""

    symbol: str


class Cast(Expr):
    pass


class Aggregate(Expr):
    """A tuple, a complex number or an optional value, from its parts."""


@dataclass(eq=False)
class Member(Expr):
    name: str


@dataclass(eq=False)
class Item(Expr):
    """Of a tuple."""

    position: int


class Element(Expr):
    """An array's element, by its indices. It can be assigned to."""


@dataclass(eq=False)
class Intrinsic(Expr):
    """A call of CUDA's library, or of ours."""

    name: str
    parameters: tuple[int | Type, ...] = ()  # Of the template.
    is_effectful: bool = False
    writes: bool = False  # To its first operand.


class Text(Constant):
    """A string that exists on the device."""


@dataclass(eq=False)
class Allocation(Expr):
    """An array with memory of its own."""

    space: str  # "shared", "local", "constant" or "global".
    shape: tuple[int, ...]
    alignment: int
    name: str = ""
    contents: Any = None  # A NumPy array, for the last two spaces.


@dataclass(eq=False)
class Let(Expr):
    """Gives a variable the first operand's value, and then evaluates the second."""

    variable: Variable


@dataclass(eq=False)
class Call(Expr):
    function: Function | External

    @property
    def is_effectful(self) -> bool:
        return isinstance(self.function, External) or self.function.has_effect


@dataclass(eq=False)
class Statement:
    line: int
    expressions: tuple[Expr, ...] = ()
    blocks: tuple[list[Statement], ...] = ()


class Assign(Statement):
    """Its expressions are a variable or an element, and the value."""


class Evaluate(Statement):
    pass


class If(Statement):
    pass


class While(Statement):
    pass


class For(Statement):
    """Its expressions are the counter and a range."""


class Break(Statement):
    pass


class Continue(Statement):
    pass


class Return(Statement):
    pass


def statements_in(block: Sequence[Statement]) -> Iterator[Statement]:
    pending = [*reversed(block)]
    while pending:
        yield (statement := pending.pop())
        pending += [each for inner in reversed(statement.blocks) for each in reversed(inner)]


@dataclass(eq=False)
class Function:
    """A Python function, for one choice of argument types."""

    name: str
    file: File
    line: int
    parameters: list[Variable]
    result: Type | None  # None until a return statement has been seen.
    body: list[Statement] = field(default_factory=list)
    is_inlined: bool = False
    has_effect: bool = True
    is_recursive: bool = False

    def expressions(self) -> Iterator[Expr]:
        for statement in statements_in(self.body):
            for expression in statement.expressions:
                yield from expression.walk()


@dataclass(eq=False)
class External:
    """A function in CUDA C++."""

    name: str
    signature: t.Signature
    gives_status: bool  # It then gives its result through a pointer, as Numba has it.
    link: tuple[Any, ...]
    is_cooperative: bool = False

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.name} is a device function, so only a kernel can call it")


def static(value: object) -> Constant:
    return Constant(t.Static(value), (), value)


def integer(value: int) -> Constant:
    return Constant(t.int64, (), value)


def truth_value(value: bool) -> Constant:
    return Constant(t.boolean, (), value)


def text(value: str) -> Text:
    return Text(t.Static(value), (), value)


def tuple_of(items: Sequence[Expr], fields: tuple[str, ...] = ()) -> Aggregate:
    return Aggregate(t.Tuple(tuple(item.type for item in items), fields), tuple(items))


def failure(kind: type[BaseException], message: str) -> Intrinsic:
    pattern = (f"{kind.__name__}: {message}" if message else kind.__name__).replace("%", "%%")
    return Intrinsic(t.none, (text(pattern),), "py::raise", is_effectful=True)


def known_value(value: Expr) -> Any:
    """The number, or tuple of them, that an expression is sure to have, or else None."""
    match value:
        case Constant() if isinstance(value.type, t.Number):
            return value.value
        case Variable():
            return value.known
        case Aggregate() if isinstance(value.type, t.Tuple):
            items = tuple(map(known_value, value.operands))
            return None if None in items else items
    return None


_serial = itertools.count()


def temporary(of: Type, role: str = "value") -> Variable:
    return Variable(of, (), f"{role} {next(_serial)}")  # No Python name has a space.


def is_stable(value: Expr) -> bool:
    """Whether it is cheap, and has the same value wherever in a statement it is evaluated."""
    if isinstance(value, Cast | Aggregate | Item | Member):
        return all(map(is_stable, value.operands))
    return isinstance(value, Constant | Variable | Register)


def once(value: Expr, use: Callable[[Expr], Expr]) -> Expr:
    """For a rule that mentions a value several times, or later than Python evaluates it."""
    if is_stable(value):
        return use(value)
    variable = temporary(value.type)
    result = use(variable)
    return Let(result.type, (value, result), variable)


def all_once(values: Sequence[Expr], use: Callable[..., Expr]) -> Expr:
    if not values:
        return use()
    return once(values[0], lambda first: all_once(values[1:], lambda *rest: use(first, *rest)))


def in_order(values: Sequence[Expr], use: Callable[..., Expr]) -> Expr:
    """Keeps Python's left-to-right order where it can show. C++ leaves the order open."""
    changing = [value for value in values if not is_stable(value)]
    # A static value is often used for its type alone, which would lose its effect.
    if any(x.has_effect and (len(changing) > 1 or isinstance(x.type, t.Static)) for x in changing):
        return all_once(values, use)
    return use(*values)
