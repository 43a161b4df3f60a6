"""The reference has each header, with each public name and parameter, and no others."""

import re

import pytest

from . import headers
from .tables import ROOT, entries, sections

SECTIONS = sections("reference-cpp.md")
HEADERS = {path.name: path for path in (ROOT / "include/cukiln").iterdir()}
# The exceptions to the rule that whatever mentions a private type is private.
ALSO_PUBLIC = r"\b(in|out|in_out) \("
ALSO_PRIVATE = r"\bstrided \(|Array \* array|^TunedLauncher \("


def public_declarations(header):
    return [
        each
        for each in headers.declarations(HEADERS[header].read_text())
        if re.search(ALSO_PUBLIC, each.text)
        or not re.search(f"{headers.PRIVATE_SCOPES}|{ALSO_PRIVATE}", each.text)
    ]


def words(text):
    return set(re.findall(r"\w+", text))


def test_headers():
    assert set(SECTIONS) == set(HEADERS)


@pytest.mark.parametrize("header", sorted(HEADERS))
def test_names_and_signatures(header):
    listed, declared = entries(SECTIONS[header], "::"), public_declarations(header)
    assert set(listed) == {each.name for each in declared}
    for each in declared:
        assert set(each.parameters) <= words(listed[each.name]), each.name
        # A row may cover several names, and a name several overloads.
        row = [other.text for other in declared if listed[other.name] == listed[each.name]]
        assert words(listed[each.name]) <= words(" ".join(row)), each.name
