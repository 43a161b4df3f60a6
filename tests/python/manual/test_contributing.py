"""The contributing page keeps up with the Makefile, and with the files that its examples edit."""

import re

from .tables import ROOT

PAGE = (ROOT / "CONTRIBUTING.md").read_text()


def test_make_targets():
    makefile = (ROOT / "Makefile").read_text().replace("\\\n", "")
    targets = re.search(r"^\.PHONY:(.*)", makefile, re.MULTILINE)[1].split()
    assert set(re.findall(r"`make ([\w-]+)`", PAGE)) == set(targets)


def test_each_edit_has_one_place():
    edits = re.findall(r"^@@ (.*)\n((?:[-+ ].*\n)+)", PAGE, re.MULTILINE)
    assert len(edits) == PAGE.count("\n@@ ") > 0
    for path, lines in edits:
        before = "\n".join(line[1:] for line in lines.splitlines() if line[0] != "+")
        assert (ROOT / path).read_text().count(before) == 1, f"{path}: {before}"
