"""Reads the manual's sections and tables."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]


def sections(page):
    """The text under each second-level heading."""
    _, *parts = re.split(r"^## (.*)\n", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def code_in(text):
    return re.findall(r"`([^`\n]+)`", text)


def rows(text):
    """The cells of each row that has code in its first."""
    lines = (line[1:-1].split("|") for line in text.splitlines() if line.startswith("|"))
    return [cells for cells in lines if code_in(cells[0])]


def entries(text, separator):
    """Each name in a reference's tables, with the code in its second cell."""
    found, scope = {}, ""
    for names, signature, contract in rows(text):
        assert contract.strip(), f"{names} has no contract"
        for name in code_in(names):
            full = scope + name if name.startswith(separator) else name
            assert full not in found, f"{full} is listed twice"
            found[full], scope = " ".join(code_in(signature)), full.rpartition(separator)[0]
    return found
