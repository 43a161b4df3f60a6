"""What the compiler says of code that it cannot take."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cukiln._core import CompileError

_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"


@dataclass(frozen=True, eq=False)
class File:
    name: str
    lines: tuple[str, ...]

    @property
    def is_ours(self) -> bool:
        return self.name.startswith(_PACKAGE)

    @property
    def name_in_cpp(self) -> str:
        # NVRTC writes it into the PTX unescaped, and a header's name must be UTF-8.
        return re.sub("[\0-\x1f\ud800-\udfff]", "?", self.name.replace('"', "'"))

    def quote(self, node: ast.expr | ast.stmt) -> str:
        """The node's first line, with the node underlined."""
        line = self.lines[node.lineno - 1].rstrip().encode()  # Columns count bytes.
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        before = line[: node.col_offset].decode().lstrip()
        marked = line[node.col_offset : end].decode()
        return f"    {line.decode().lstrip()}\n    {' ' * len(before)}{'^' * len(marked.strip())}"


class Refusal(Exception):
    """One sentence. Where it applies is added on the way out, from the innermost node."""

    def __init__(self, sentence: str) -> None:
        super().__init__(sentence)
        self.places: list[tuple[File, ast.expr | ast.stmt]] = []
        self.lacks_place = True

    def as_error(self, context: str) -> CompileError:
        if not self.places:
            return CompileError(f"{context}: {self}")
        (file, node), *callers = [at for at in self.places if not at[0].is_ours] or self.places
        lines = [f"{file.name}:{node.lineno}: {self}", file.quote(node)]
        lines += [f"called from {file.name}:{node.lineno}" for file, node in callers[:10]]
        return CompileError("\n".join([*lines, f"while compiling {context}"]))


class Unassigned(Refusal):
    """Often only the echo of another refusal, that of the assignment."""


def whole_line(line: int) -> ast.stmt:
    return ast.Pass(lineno=line, col_offset=0)


@contextmanager
def blaming(file: File, node: ast.expr | ast.stmt) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.lacks_place:
            refusal.places.append((file, node))
            refusal.lacks_place = False
        raise
