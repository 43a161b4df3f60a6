"""Finds a function's syntax tree, and makes sure that it is of the code that Python loaded."""

from __future__ import annotations

import ast
import functools
import linecache
import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType
from weakref import WeakKeyDictionary

from .errors import File, Refusal
from .limits import require_shallow

FunctionNode = ast.FunctionDef | ast.Lambda

_IMPORTED_AT = time.time()
_sources: WeakKeyDictionary[FunctionType, tuple[CodeType, str]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Definition:
    node: FunctionNode
    file: File
    function: FunctionType  # For a nested function, the outermost one.
    parent: Definition | None = None

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, ast.FunctionDef) else "lambda"

    @property
    def body(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.FunctionDef):
            return self.node.body
        return [ast.copy_location(ast.Return(self.node.body), self.node.body)]


def remembered_source(function: FunctionType) -> str:
    """The function's file as it was when first asked for, so that editing it later does no harm."""
    code, text = _sources.get(function, (None, ""))
    if code is not function.__code__:
        linecache.checkcache(function.__code__.co_filename)
        _sources[function] = function.__code__, (text := _text_of(function))
    return text


def remember_source(function: FunctionType, text: str) -> None:
    """For a function whose file is on another machine."""
    _sources[function] = function.__code__, text


def excerpt(text: str, wanted: set[int]) -> str:
    """The outermost statements that hold these lines, each where it was."""
    module, spans = _parse(text), list[range]()
    for node in module.body if module else []:
        first, end = _first_line(node), (node.end_lineno or node.lineno) + 1
        # A semicolon joins two statements.
        spans.append(range(spans.pop().start if spans and first in spans[-1] else first, end))
    kept = {line for span in spans if not wanted.isdisjoint(span) for line in span}
    lines = enumerate(text.split("\n"), 1)
    return "\n".join(line if number in kept else "" for number, line in lines).rstrip() + "\n"


def code_at(text: str, name: str, line: int, column: int) -> CodeType:
    for code in _code_in(text):
        is_near = (code.co_name, code.co_firstlineno) == (name, line)
        if is_near and getattr(_find(text, code), "col_offset", None) == column:
            return code
    raise ValueError(f"this Python finds no function {name} on line {line} of its source")


def read_definition(function: FunctionType) -> Definition:
    code, text = function.__code__, remembered_source(function)
    if not text:
        raise Refusal(
            f"the source of {code.co_name} is not available, as it was typed at a prompt or made "
            "by exec; define it in a file, or in a notebook cell of its own."
        )
    is_current = not _was_saved_lately(code.co_filename) or _compiles_to(text, code)
    node = _find(text, code) if is_current else None
    if node is None:
        raise Refusal(f"{code.co_filename} has changed since {code.co_name} was loaded; reload it.")
    file = File(code.co_filename, tuple(text.split("\n")))
    require_shallow(node, file)
    return Definition(node, file, function)


def _text_of(function: FunctionType) -> str:
    name = function.__code__.co_filename
    lines = [] if name == "<string>" else linecache.getlines(name, function.__globals__)
    fitting = (text for text in _unfiled_programs() if _compiles_to(text, function.__code__))
    return "".join(lines) or next(fitting, "")


def _unfiled_programs() -> Iterator[str]:
    """The text after `python -c`, and that of IPython's cells under a magic such as `%%time`."""
    if sys.argv[:1] == ["-c"]:
        yield from sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1][-1:]
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return
    for cell in reversed(shell.history_manager.input_hist_raw):
        if cell.lstrip().startswith("%%"):
            yield shell.transform_cell(cell.lstrip().partition("\n")[2])


def _was_saved_lately(name: str) -> bool:
    # Only then is the code compared, since import hooks may rewrite what they load.
    try:
        return Path(name).stat().st_mtime > _IMPORTED_AT
    except (OSError, ValueError):
        return False


@functools.lru_cache(maxsize=16)
def _parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python has given them once.
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None


@functools.lru_cache(maxsize=16)
def _code_in(text: str) -> list[CodeType]:
    def walk(code: CodeType) -> Iterator[CodeType]:
        yield code
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from walk(constant)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            return list(walk(compile(text, "", "exec", flags, dont_inherit=True)))
    except (SyntaxError, ValueError):
        return []


def _meaning(code: CodeType) -> tuple[object, ...]:
    constants = [_meaning(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return code.co_name, code.co_firstlineno, code.co_code, code.co_names, constants


def _compiles_to(text: str, code: CodeType) -> bool:
    if "@pytest_ar" in code.co_names:  # pytest has rewritten its asserts.
        return True
    wanted = _meaning(code)
    return any(
        other.co_name == code.co_name and _meaning(other) == wanted for other in _code_in(text)
    )


def _first_line(node: FunctionNode | ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def _functions_at(node: ast.AST, line: int) -> Iterator[FunctionNode]:
    """Outer ones first."""
    pending = [node]
    while pending:
        node = pending.pop()
        if getattr(node, "end_lineno", line) < line:
            continue
        if isinstance(node, FunctionNode) and _first_line(node) == line:
            yield node
        if getattr(node, "lineno", line) <= line:
            pending += reversed([*ast.iter_child_nodes(node)])


def _find(text: str, code: CodeType) -> FunctionNode | None:
    module = _parse(text)
    found = [
        node
        for node in (_functions_at(module, code.co_firstlineno) if module else [])
        if getattr(node, "name", "<lambda>") == code.co_name
    ]
    if len(found) <= 1:
        return found[0] if found else None
    if sys.version_info < (3, 11):
        raise Refusal("two lambdas on one line cannot be told apart before Python 3.11.")
    # The innermost lambda whose body holds all of the code.
    starts = [(line, start) for line, _, start, end in code.co_positions() if start or end]
    return next((node for node in reversed(found) if _holds(node.body, starts)), None)


def _holds(body: object, starts: list[tuple[int | None, int | None]]) -> bool:
    assert isinstance(body, ast.expr)
    first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return any(first <= start < last for start in starts)
