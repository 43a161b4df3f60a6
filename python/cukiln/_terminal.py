"""What the commands and `verify` print. Rich draws on a terminal; a pipe gets unwrapped text.

Text is never read as markup, so paths and messages can be passed as they are.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal, NamedTuple, TextIO

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_STYLES = {"title": "bold", "good": "bold green", "warning": "bold yellow", "bad": "bold red"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_GAP = 2


class Styled(NamedTuple):
    text: str
    style: Literal["title", "good", "warning", "bad"]


Piece = str | Styled


def print_line(*pieces: Piece) -> None:
    """Joins the pieces. Only the terminal wraps the line, so a command in it can be copied."""
    if _is_terminal(sys.stdout):
        _console(sys.stdout).print(*map(_rich_text, pieces), sep="", soft_wrap=True)
    else:
        print(*map(_plain_text, pieces), sep="")


def print_table(
    rows: Sequence[Sequence[Piece]], *, header: Sequence[str] = (), right_aligned: bool = False
) -> None:
    """Indented columns. A cell may have several lines."""
    if header:
        rows = [[Styled(title, "title") for title in header], *rows]
    if not _is_terminal(sys.stdout):
        _print_plain_table(rows, str.rjust if right_aligned else str.ljust)
        return
    from rich.table import Table

    table = Table.grid(padding=(0, 0, 0, _GAP), pad_edge=True)
    for _ in range(max(map(len, rows), default=0)):
        table.add_column(justify="right" if right_aligned else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_rich_text, row))
    _console(sys.stdout).print(table)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


@contextmanager
def progress(steps: int) -> Iterator[Callable[[str], None]]:
    """A bar on standard error, if that is a terminal. Call what it gives as each step begins."""
    if not _is_terminal(sys.stderr):
        yield lambda description: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    # With no thread of its own, the bar cannot disturb a step that is being timed.
    with Progress(
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.description}", markup=False),
        console=_console(sys.stderr),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=steps)

        def begin(description: str) -> None:
            bar.update(task, description=_plain_text(description), refresh=True)
            bar.advance(task)

        yield begin


def size_text(count: int) -> str:
    """Such as "48 KiB" or "79.2 GiB"."""
    for shift, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if count >> shift:
            return f"{count / (1 << shift):.1f}".removesuffix(".0") + f" {unit}"
    return f"{count} B"


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _console(stream: TextIO) -> "Console":
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False)


def _plain_text(piece: Piece) -> str:
    text = piece.text if isinstance(piece, Styled) else piece
    return _CONTROL_CHARACTERS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _rich_text(piece: Piece) -> "Text":
    from rich.text import Text

    return Text(_plain_text(piece), _STYLES[piece.style] if isinstance(piece, Styled) else "")


def _print_plain_table(rows: Sequence[Sequence[Piece]], align: Callable[[str, int], str]) -> None:
    lines = [
        line
        for row in rows
        for line in zip_longest(*(_plain_text(cell).split("\n") for cell in row), fillvalue="")
    ]
    widths = [max(map(len, column)) for column in zip_longest(*lines, fillvalue="")]
    for line in lines:
        print("".join(" " * _GAP + cell for cell in map(align, line, widths)).rstrip())
