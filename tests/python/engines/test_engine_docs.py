"""Every snippet on the engines' pages runs."""

from importlib.util import find_spec

import pytest

import test_docs


@pytest.mark.parametrize(("page", "package"), test_docs.ENGINE_PAGES.items())
def test_python_snippets_run_in_order(page, package, python, tmp_path, monkeypatch):
    if find_spec(package) is None:
        pytest.skip(f"needs {package}")
    # torch.export.load warns of this in every program.
    monkeypatch.setenv("PYTHONWARNINGS", "ignore:The given buffer is not writable")
    page = test_docs.ROOT / "docs" / page
    assert test_docs.snippets(page, "python")
    test_docs.test_python_snippets_run_in_order(page, python, tmp_path, monkeypatch)
