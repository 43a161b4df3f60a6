"""The stages in a row: from a Python function and its argument types to C++."""

from __future__ import annotations

import ast
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

from cukiln._core import ArgumentError

from . import calls, limits, tree
from . import types as t
from .conversions import convert
from .errors import Refusal, blaming
from .options import Options
from .program import Program
from .source import Definition
from .unit import Unit, called_by
from .writes import written_parameters

_TOO_DEEP = "the code is nested too deeply; split its longest expression or chain of calls."
_turn = threading.RLock()


@dataclass(frozen=True)
class Translation:
    source: str
    kernel_name: str
    argument_names: list[str]
    numbers: list[t.Number]  # The types of the parameters that are numbers, tuples' items too.
    python_files: dict[str, str]
    link: list[Any]
    is_cooperative: bool
    program: Program


@contextmanager
def _compiling(function: FunctionType, arguments: tuple[t.Type, ...]) -> Iterator[None]:
    context = f"{function.__name__}{t.Signature(None, arguments)}"
    with _turn:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, limits.RECURSION))
        try:
            yield
        except Refusal as refusal:
            raise refusal.as_error(context) from None
        except RecursionError:
            raise Refusal(_TOO_DEEP).as_error(context) from None
        finally:
            sys.setrecursionlimit(limit)


def _with_defaults(
    program: Program, definition: Definition, signature: t.Signature
) -> tree.Function:
    """Types a function whose arguments come from the host, and may leave out its last ones."""
    function, defaults = definition.function, {}

    def default_of(name: str) -> t.Type:
        defaults[name] = calls.default_value(program, function, name)
        return defaults[name].type

    try:
        bound = calls.bind(definition, default_of, signature.args, {})
    except Refusal as refusal:
        raise ArgumentError(str(refusal)) from None
    parameters = [
        tree.Variable(t.Tuple(kind) if isinstance(kind, tuple) else kind, (), name)
        for name, kind in bound.items()
    ]
    typed = program.specialise(definition, parameters, signature.return_type, Options())
    given = [each for each in typed.parameters if each.name not in defaults]
    preset = [
        tree.Assign(typed.line, (each, convert(defaults[each.name], each.type)))
        for each in typed.parameters
        if each.name in defaults
    ]
    return replace(typed, parameters=given, body=[*preset, *typed.body])


def result_type(function: FunctionType, signature: t.Signature) -> t.Type:
    with _compiling(function, signature.args):
        program = Program()
        return _with_defaults(program, program.define(function), signature).result or t.none


def _require_no_result(kernel: tree.Function, definition: Definition) -> None:
    if kernel.result != t.none:
        returns = [x for x in ast.walk(definition.node) if isinstance(x, ast.Return) and x.value]
        with blaming(definition.file, returns[0] if returns else definition.node):
            raise Refusal("a kernel cannot return a value; write it to an array.")


def _require_lasting_writes(
    kernel: tree.Function, written: set[int], definition: Definition
) -> None:
    for parameter in (kernel.parameters[position] for position in sorted(written)):
        if isinstance(parameter.type, t.Array) and parameter.type.is_by_value:
            with blaming(definition.file, definition.node):
                raise Refusal(
                    f"the record `{parameter.name}` is passed by value, so writes to it would be "
                    "lost; pass records[i, ...] instead of records[i]."
                )


def translate(
    function: FunctionType, arguments: tuple[t.Type, ...], options: Options
) -> Translation:
    with _compiling(function, arguments):
        program = Program()
        definition = program.define(function)
        kernel = _with_defaults(program, definition, t.Signature(None, arguments))
        _require_no_result(kernel, definition)
        everything = called_by(kernel)
        functions = [each for each in everything if isinstance(each, tree.Function)]
        externals = [each for each in everything if isinstance(each, tree.External)]
        unit = Unit(everything, options)
        written = written_parameters(functions)[kernel]
        _require_lasting_writes(kernel, written, definition)
        source = unit.source(written)

    names = [each.name for each in kernel.parameters]
    if definition.node.args.vararg is not None:
        rest = names.pop()
        names += [f"{rest}[{i}]" for i in range(len(arguments) - len(names))]
    link = [*options.link, *program.link, *(file for each in externals for file in each.link)]
    return Translation(
        source=source,
        kernel_name=unit.kernel_name,
        argument_names=names,
        numbers=unit.numbers,
        python_files={each.file.name_in_cpp: "\n".join(each.file.lines) for each in functions},
        link=list(dict.fromkeys(link)),
        is_cooperative="cooperation" in unit.headers or any(x.is_cooperative for x in externals),
        program=program,
    )
