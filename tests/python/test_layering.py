"""Each part of the tree depends only on those before it, as docs/architecture.md orders them.

Only text is read, so a wrong dependency shows even where the build would link it.
"""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "python" / "cukiln"

# A part may use any of an earlier row, and none beside it in its own.
FOLDERS = [
    "include/cukiln",
    "src/support",
    "src/toolkit",
    "src/ptx",
    "src/compiler",
    "src/driver",
    "src/cpu",
    "src/runtime",
    "src/array",
    "src/ops",
    "src/compat",
    "src/tensorrt",
    "bindings plugins/onnxruntime plugins/tensorrt",
]
MODULES = [
    "_core _driver_names _terminal",
    "random",
    "__init__",
    "_notebook _op _pickles",
    "ops",
    "compat cuda engines",
    "cli",
    "__main__",
]
# These may also import a later part, but only in a function or for the type checker.
CALLED_UPWARDS = {
    "__init__": {"_notebook", "_op", "compat", "cuda", "engines", "ops"},  # At first use.
    "_op": {"_pickles", "engines"},  # To be pickled, and at the first tensor.
    "_pickles": {"cuda"},  # For a Python kernel or its fault.
}

# Where a header from outside may be included. Any other is taken for an operating system's.
OUTSIDE_HEADERS = {
    r"[a-z_]+|cxxabi\.h": ("",),
    r"Python\.h|structmember\.h|nanobind/.*": ("bindings/",),
    r"NvInfer\w*\.h": ("plugins/tensorrt/",),
    r"fmt/.*|nvtx3/.*": ("src/support/",),
    r"\w+\.inc": ("src/",),  # The build writes them.
    r"sys/platform/x86\.h": ("src/cpu/executor/simd.cpp",),  # Under __has_include.
}
SYSTEM_FOLDERS = ("src/support/linux/", "src/support/windows/")


def ranks(rows):
    return {part: rank for rank, row in enumerate(rows) for part in row.split()}


@cache
def folder_of(file):
    parts = file.relative_to(ROOT).parts
    return parts[0] if parts[0] == "bindings" else "/".join(parts[:2])


@pytest.fixture(scope="module")
def includes():
    """For each #include in host code: the file, the name, and the header if it is ours."""
    found = []
    for top in ("include", "src", "bindings", "plugins"):
        for file in sorted((ROOT / top).rglob("*.[ch]pp")):
            if file.is_relative_to(ROOT / "src/compiler/headers"):  # Only kernels include them.
                continue
            places = [file.parent, ROOT / "include", ROOT / "src", ROOT / "bindings", ROOT]
            for name in re.findall(r'^ *# *include *[<"](.+?)[>"]', file.read_text("utf-8"), re.M):
                ours = (place / name for place in places if (place / name).is_file())
                found.append((file, name, next(map(Path.resolve, ours), None)))
    return found


def test_folders_include_only_earlier_ones(includes):
    rank = ranks(FOLDERS)
    assert {folder_of(file) for file, _, _ in includes} == set(rank)
    wrong = [
        f"{file.relative_to(ROOT)} includes {name}"
        for file, name, header in includes
        if header
        and folder_of(header) != folder_of(file)
        and rank[folder_of(header)] >= rank[folder_of(file)]
    ]
    assert wrong == []


def test_outside_headers_stay_in_their_folders(includes):
    wrong = []
    for file, name, header in includes:
        homes = (homes for names, homes in OUTSIDE_HEADERS.items() if re.fullmatch(names, name))
        path = file.relative_to(ROOT).as_posix()
        if not header and not path.startswith(next(homes, SYSTEM_FOLDERS)):
            wrong.append(f"{path} includes {name}")
    assert wrong == []


def test_each_systems_headers_stay_in_its_folder(includes):
    wrong = [
        f"{file.relative_to(ROOT)} includes {name}"
        for file, name, header in includes
        if header and header.parent.name in ("linux", "windows") and header.parent != file.parent
    ]
    assert wrong == []


def imports_in(file):
    """Gives each dotted name as a tuple, and whether it is imported along with the file."""
    package = file.relative_to(PACKAGE.parent).parts[:-1]

    def walk(node, is_at_once):
        if isinstance(node, ast.Import):
            yield from ((tuple(alias.name.split(".")), is_at_once) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            module = node.module.split(".") if node.module else ()
            yield from (((*start, *module, alias.name), is_at_once) for alias in node.names)
        puts_off = isinstance(node, ast.FunctionDef) or (
            isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        )
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from walk(child, is_at_once and not (puts_off and child in node.body))

    return walk(ast.parse(file.read_text("utf-8")), True)


def test_python_imports_only_earlier_parts():
    rank = ranks(MODULES)
    parts, wrong = {"_core"}, []
    for file in sorted(PACKAGE.rglob("*.py")):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        parts.add(part)
        for name, is_at_once in imports_in(file):
            used = name[1] if len(name) > 1 and name[1] in rank else "__init__"
            if name[0] != "cukiln" or used == part or rank[used] < rank.get(part, 0):
                continue
            if is_at_once or used not in CALLED_UPWARDS.get(part, ()):
                wrong.append(f"{file.relative_to(ROOT)} imports {'.'.join(name)}")
    assert parts == set(rank)
    assert wrong == []
