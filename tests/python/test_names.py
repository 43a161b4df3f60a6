"""Users' names and strings that are written into generated code stay names and strings."""

import importlib.util
import sys

import numpy as np
import pytest

import cukiln
from cukiln import cuda
from cukiln.compat.pycuda import elementwise, reduction, scan
from cukiln.compat.pycuda.tools import VectorArg

KERNEL = "__global__ void k(int* x) { *x = 7; }"
PIECES = ['"', "'", "\\", "\\\n", "\n#error\n", "\r", "%s%n%", "{0}{", "}", "*/", "/*", "//", "??/"]
PIECES += ["é名😀", ");", " "]
ODD = "a".join(["", *PIECES, ""])
# Each ending could swallow the quotation mark or the line break that follows it.
ODD_NAMES = [ODD + ending for ending in ("", "\\", "??/")]
NOT_IDENTIFIERS = [f"a{piece}b" for piece in [*PIECES, "\0"] if not piece.isidentifier()]
KEYWORDS = ["int", "new", "this", "template", "typeid", "xor", "asm", "_Bool", "__device__", "NULL"]


def run(kernel, size=1):
    x = np.zeros(size, np.int32)
    kernel[1, 1](x)
    return x.tolist()


def imported(path, text):
    path.write_text("import numpy as np\nfrom cukiln import cuda\n" + text, encoding="utf-8")
    spec = importlib.util.spec_from_file_location("odd", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize("standard", ["c++14", "c++17"])  # The first has trigraphs.
@pytest.mark.parametrize("name", ODD_NAMES)
def test_the_names_of_a_source_and_its_headers(name, standard):
    options = [f"-std={standard}", "-lineinfo", "--pre-include=a??/b.h"]
    headers = {"a??/b.h": "", name: "", 'q".h': KERNEL}
    module = cukiln.compile('#include <q".h>\n#line 5', name=name, headers=headers, options=options)
    assert run(module["k"]) == [7]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such files")
def test_the_names_of_files_and_of_the_inputs_of_a_link(tmp_path):
    folder = tmp_path / ODD_NAMES[2]
    folder.mkdir(parents=True)
    (folder / "a.h").write_text("__device__ int f() { return 7; }")
    (folder / "a.cu\\").write_text('#include "a.h"')
    caller = "__device__ int f(); __global__ void k(int* x) { *x = f(); }"
    assert run(cukiln.link(caller, folder / "a.cu\\")["k"]) == [7]


def test_a_name_with_a_nul_is_refused():
    with pytest.raises(cukiln.ArgumentError, match="name must be a path"):
        cukiln.compile(KERNEL, name="a\0b")
    with pytest.raises(cukiln.ArgumentError, match="holds a NUL"):
        cukiln.compile(KERNEL, headers={"a\0b": ""})


def test_source_lines_stay_comments_in_the_ptx():
    lines = "/*\n.entry extra() {}\n// Notes for cukiln's fault reports\r.bad \\\n*/"
    module = cukiln.compile(lines + KERNEL, options=["-lineinfo"])
    assert [kernel.name for kernel in module.kernels] == ["k"]
    assert run(module["k"]) == [7]


@pytest.mark.parametrize("piece", [*PIECES[:-1], "\0", "int", ">; __global__ void j() {} //"])
def test_a_lookup_finds_or_refuses(piece):
    module = cukiln.compile("template <int N> __global__ void k() {} __device__ int v;")
    for lookup in (lambda: module[f"k<1>{piece}"], lambda: module.variable(f"v {piece}")):
        with pytest.raises((cukiln.ArgumentError, cukiln.CompileError)):
            lookup()


@pytest.mark.parametrize("name", NOT_IDENTIFIERS)
def test_generators_refuse_what_is_no_identifier(name):
    for make in (
        lambda: cukiln.Elementwise("int& y", "y = 1", name=name),
        lambda: cukiln.Reduction("int x", "x", "int", "a + b", "0", name=name),
        lambda: cukiln.Scan("int", "a + b", name=name),
        lambda: cukiln.Op.elementwise(name, "x"),
        lambda: cukiln.Op.elementwise("f", "1", inputs=[name]),
        lambda: cukiln.Op.elementwise("f", "x", attributes={name: 1.0}),
        lambda: cuda.declare_device(name, "int32()"),
    ):
        with pytest.raises(cukiln.ArgumentError, match=r"identifier|not a name|not the name"):
            make()


@pytest.mark.parametrize("name", NOT_IDENTIFIERS)
def test_pycudas_generators_refuse_what_is_no_identifier(name):
    for make in (
        lambda: elementwise.get_elwise_module("int* y", "y[i] = 1", name),
        lambda: elementwise.get_elwise_module([VectorArg(np.int32, name)], ""),
        lambda: reduction.ReductionKernel(np.int32, "0", "a + b", "x[i]", "int* x", name=name),
        lambda: scan.InclusiveScanKernel(np.int32, "a + b", name_prefix=name),
    ):
        with pytest.raises((ValueError, cukiln.ArgumentError), match="is not a C identifier"):
            make()


def test_a_keyword_may_name_a_generated_kernel():
    x = cukiln.asarray(np.array([1, 2], np.float32))
    assert cukiln.Elementwise("float x, float& y", "y = -x", name="int")(x).numpy()[1] == -2
    assert cukiln.Op.elementwise("template", "x + x")(x).numpy()[1] == 4


@pytest.mark.parametrize("name", ["int", "long", "const", "new", "T"])
def test_a_keyword_may_not_name_an_operators_parameter(name):
    x = cukiln.asarray(np.ones(1, np.float32))
    with pytest.raises((cukiln.ArgumentError, cukiln.CompileError)):
        cukiln.Op.elementwise("f", "x", attributes={name: 1})(x)


@pytest.mark.parametrize("name", [ODD, "int", "9", "", "a\0b", "\ud800"], ids=ascii)
def test_a_fused_function_may_have_any_name(name):
    def double(x):
        return x + x

    double.__name__ = name
    assert cukiln.fuse(double)(cukiln.asarray(np.array([4]))).numpy()[0] == 8


def test_a_python_kernel_may_have_any_identifiers(tmp_path):
    names = [
        *KEYWORDS,
        "py",
        "tables",
        "int64",
        "σ",
        "名",
        "a·b",
        "a__b",
        "a_b",
        "_",
        "cudaSuccess",
    ]
    text = "".join(
        f"@cuda.jit\ndef {name}({name}):\n    return {name} + {i}\n" for i, name in enumerate(names)
    )
    text += "@cuda.jit\ndef struct(char):\n"
    text += "".join(f"    char[{i}] = {name}(char[{i}])\n" for i, name in enumerate(names))
    assert run(imported(tmp_path / "odd.py", text).struct, len(names)) == list(range(len(names)))


@pytest.mark.parametrize("name", [*ODD_NAMES, "\udcff"], ids=ascii)
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such files")
def test_a_python_kernel_may_have_any_strings_and_file(tmp_path, name):
    path = tmp_path / (name + "\\")
    path.parent.mkdir(parents=True, exist_ok=True)
    text = f"""from cukiln import cuda
@cuda.jit(debug=True)
def k(x):  # ??/ */ \\
    x[{ODD!r}] = 7
    raise ValueError({ODD!r})
"""
    path.write_text(text.replace(f"x[{ODD!r}]", f"x[0][{ODD!r}]"), encoding="utf-8")
    scope = {}
    exec(compile(path.read_text("utf-8"), str(path), "exec"), scope)
    x = cuda.to_device(np.zeros(1, [(ODD, np.int32)]))
    with pytest.raises(ValueError, match=":5, block") as failure:
        scope["k"][1, 1](x)
    assert f"ValueError: {ODD}\n    raise ValueError" in str(failure.value)
    assert x.copy_to_host()[ODD][0] == 7


def test_a_python_kernel_prints_any_string(python):
    child = python(f"""
        from cukiln import cuda
        @cuda.jit
        def k():
            print({ODD.replace(chr(13), "")!a}, "a\\0b")
        k[1, 1]()
        cuda.synchronize()
        """)
    assert child.stdout == ODD.replace("\r", "") + " a\\0b\n", child.stderr
