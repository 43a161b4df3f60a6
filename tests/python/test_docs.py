"""Every snippet in the manual runs, and every link resolves."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
ENGINE_PAGES = {
    "onnx.md": "onnxscript",
    "onnx-runtime.md": "onnxscript",
    "pytorch.md": "torch",
    "tensorrt.md": "tensorrt_lean",
}
"""Each with a package that it needs. The engines' tests run these."""


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if snippets(page, "python") and page.name not in ENGINE_PAGES],
    ids=lambda page: page.name,
)
def test_python_snippets_run_in_order(page, python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = python("\n".join(snippets(page, "python")))
    assert (result.stderr, result.returncode) == ("", 0)


def test_cpp_snippets_are_examples_that_ctest_runs():
    examples = [path.read_text() for path in (ROOT / "examples").glob("*.cpp")]
    shown = [snippet for page in PAGES for snippet in snippets(page, "cpp")]
    assert shown
    for snippet in shown:
        assert snippet in examples


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and anchor of each link within the repository."""
    for target in re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path if path else page).resolve(), anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_is_linked_from_another():
    linked = {path for page in PAGES for path, _ in links(page) if path != page.resolve()}
    assert {page.resolve() for page in PAGES[1:]} - linked == set()
