"""The reference has each public name and parameter, and no others."""

import ast
import inspect
import re
from pathlib import Path

import cukiln

from .tables import ROOT, code_in, entries, sections

LISTED = entries("".join(sections("reference-python.md").values()), ".")
# Those that follow another library have pages of their own, and the command line is private.
MODULES_NOT_ENTERED = {"cuda", "types", "compat.pycuda", "engines.pytorch"}
CALLED_BY_SYNTAX = ("__call__", "__getitem__")


def is_public(name):
    return not name.startswith("_")


def names_in(module):
    names = set(module.__all__)
    if hasattr(module, "__path__"):
        folder = Path(module.__file__).parent
        names |= {path.stem for path in folder.glob("*.py")}
        names |= {path.parent.name for path in folder.glob("*/__init__.py")}
    if module is cukiln:
        # What it gives lazily is imported for type checkers, with the mark of a re-export.
        names |= set(re.findall(r"import (\w+) as \1\n", Path(cukiln.__file__).read_text()))
        names = (names | set(vars(cukiln))) - {"cli"}
    return {name for name in names if is_public(name) or name == "__version__"}


def members_of(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("cukiln")]
    names = {name for base in own for name in vars(base)}
    return {name for name in names if is_public(name) or name in CALLED_BY_SYNTAX}


def surface(module=cukiln, prefix=""):
    for name in names_in(module):
        path = prefix + name
        if path in MODULES_NOT_ENTERED:
            yield path, None
            continue
        value = getattr(module, name)
        yield path, value
        if inspect.ismodule(value):
            yield from surface(value, f"{path}.")
        elif inspect.isclass(value):
            yield from ((f"{path}.{each}", getattr(value, each)) for each in members_of(value))


def spelled(parameters):
    """Without types, `self`, private keywords, and the names that no caller can write."""
    tree = ast.parse(f"def f{parameters}: ...").body[0].args
    for group in (tree.posonlyargs, tree.args):
        group[:] = [each for each in group if each.arg != "self"]
    keywords = zip(tree.kwonlyargs, tree.kw_defaults, strict=True)
    public = [(each, default) for each, default in keywords if is_public(each.arg)]
    tree.kwonlyargs, tree.kw_defaults = [p[0] for p in public], [p[1] for p in public]
    for each in filter(None, [*tree.posonlyargs, tree.vararg, tree.kwarg]):
        each.arg = "_"
    for each in ast.walk(tree):
        if isinstance(each, ast.arg):
            each.annotation = None
    return ast.unparse(tree)


def parameters_of(value):
    """None for what cannot be called, and for a raw slot, which does not tell."""
    if inspect.isclass(value):
        value = value.__init__
    if hasattr(value, "__nb_signature__"):
        return re.match(r"\w+(\(.*\)) -> ", value.__doc__)[1]
    if inspect.isfunction(value) or inspect.ismethod(value):
        return str(inspect.signature(value)).partition(" -> ")[0]
    return None


def test_names():
    assert set(LISTED) == set(dict(surface()))


def test_parameters():
    actual = {
        name: spelled(parameters)
        for name, value in surface()
        if (parameters := parameters_of(value)) and not LISTED.get(name, "").startswith("[")
    }
    assert {"compile", "Stream", "Array.sum", "Op.elementwise"} <= set(actual)
    assert {name: spelled(LISTED[name]) for name in actual if LISTED.get(name)} == actual


def test_the_names_of_cuda_are_on_its_pages():
    pages = [ROOT / "docs" / f"python-{topic}.md" for topic in ("kernels", "language")]
    code = " ".join(code for page in pages for code in code_in(page.read_text()))
    assert {*cukiln.cuda.__all__, *cukiln.types.__all__} - set(re.findall(r"\w+", code)) == set()
