"""Every snippet in the manual runs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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
