"""An operator's serialised form."""

import hashlib
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import cukiln
from operator_cases import GATE_SOURCE, make_blend, make_gate, make_histogram

STORED = Path(__file__).parent / "stored"
X = np.linspace(-2, 2, 24, dtype="float32").reshape(1, 4, 6)
GATED = np.tanh(X[:, :2]) / (1 + np.exp(-X[:, 2:]))


@pytest.fixture(scope="module")
def form():
    return make_gate().serialize()


def signed(text):
    """The text with the digest that docs/operator-format.md asks for."""
    body = text[: text.rindex("sha256 ")]
    return f"{body}sha256 {hashlib.sha256(body.encode()).hexdigest()}\n"


def check_histogram(op):
    totals, seen = op(np.array([1, 1, 0], "int32"), np.array([1.0, 2, 4]), bins=3, doubled=True)
    assert (totals.tolist(), seen) == ([8, 6, 0], 3)


def check_blend(op):
    a, b = np.arange(6000, dtype="float32").reshape(-1, 8), np.arange(8, dtype="float32")
    np.testing.assert_array_equal(op(a, b, shift=0.5), a * b + 0.5)
    by_a, by_b = op.backward(a, b, a)
    np.testing.assert_array_equal(by_a, a * b)
    np.testing.assert_array_equal(by_b, a * a)


@pytest.mark.parametrize(
    ("make", "check"),
    [(make_histogram, check_histogram), (lambda: make_blend(dtypes=["float32"]), check_blend)],
)
def test_it_comes_back_whole(make, check):
    text = make().serialize()
    assert (text.isascii(), text) == (True, signed(text))
    check(cukiln.Op.deserialize(text))
    assert cukiln.Op.deserialize(text).serialize() == text
    check(pickle.loads(pickle.dumps(make())))


@pytest.mark.parametrize(
    ("name", "check"), [("histogram", check_histogram), ("blend", check_blend)]
)
def test_version_1_still_runs(name, check):
    check(cukiln.Op.deserialize((STORED / f"{name}-operator-1.txt").read_bytes()))


def test_it_runs_with_no_source_header_or_compiler(tmp_path, python):
    header = tmp_path / "secret.h"
    header.write_text("#define SQUASH tanhf  // A trade secret.\n")
    source = '#include "secret.h"\n' + GATE_SOURCE.replace("tanhf", "SQUASH")
    text = make_gate(source, include_dirs=[tmp_path]).serialize()
    header.unlink()
    assert not re.search(f"secret|SQUASH|#include|{re.escape(tmp_path.name)}", text)
    (tmp_path / "gate").write_text(text)
    result = python(
        f"""
        import cukiln, numpy as np
        op = cukiln.Op.deserialize(open({str(tmp_path / "gate")!r}).read())
        print(op(np.array({X.tolist()}, "float32")).sum())
        """,
        CUKILN_CUDA_ROOT=tmp_path,
    )
    assert float(result.stdout or result.stderr) == pytest.approx(GATED.sum(), abs=1e-5)


@pytest.mark.parametrize("code", ['#include "{}"', '.version 8.0\n.target sm_75\n#include "{}"'])
def test_loading_never_includes_a_file(form, tmp_path, code):
    header = tmp_path / "kernel.h"
    lines = re.search(r"^ptx \d+\n(.*)^sha256", form, re.MULTILINE | re.DOTALL)
    header.write_text(lines[1])  # If it were included, the operator would work.
    code = code.format(header.as_posix())
    text = f"{form[: lines.start()]}ptx {len(code.splitlines())}\n{code}\nsha256 "
    with pytest.raises(cukiln.CompileError):
        cukiln.Op.deserialize(signed(text))(X)


def test_one_dtype_and_no_backward_can_be_asked_for():
    op = make_blend()
    text = op.serialize(np.float16, backward=False)
    assert re.findall(r"^(?:operator|kernel) \w+", text, re.MULTILINE) == [
        "operator blend",
        "kernel float16",
    ]
    with pytest.raises(cukiln.ArgumentError, match="a must be float16, but is float32"):
        cukiln.Op.deserialize(text)(X, X)
    with pytest.raises(cukiln.ArgumentError, match="bfloat16 or float64, and not for int8"):
        op.serialize("int8")


@pytest.mark.parametrize("default", [-0.0, 0.1, 1e300, float("inf"), -(2**63), True])
def test_defaults_keep_their_type_and_bits(default):
    op = make_gate(attributes={"gain": 1.0, "extra": default})
    *_, (_, kind, value) = cukiln.Op.deserialize(op.serialize())._native.attributes
    assert (kind, repr(value)) == (type(default), repr(default))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_may_be_saved_as_windows_does(form, encoding):
    op = cukiln.Op.deserialize(form.replace("\n", "\r\n").encode(encoding))
    np.testing.assert_allclose(op(X), GATED, atol=1e-6)


def test_ptx_from_a_newer_toolkit_runs_if_it_uses_nothing_new(form):
    op = cukiln.Op.deserialize(signed(re.sub(r"\.version \S+", ".version 99.0", form)))
    np.testing.assert_allclose(op(X), GATED, atol=1e-6)


def test_code_for_a_newer_gpu_says_what_to_do():
    source = GATE_SOURCE.replace("if (i >= n) return;", "i = __reduce_max_sync(1, int(i));")
    with pytest.raises(cukiln.CompileError, match=r"capability 7\.5.*raise its `capability`"):
        make_gate(source).serialize()
    text = make_gate(source, capability=80).serialize()
    op = cukiln.Op.deserialize(signed(text.replace("kernel float32 80", "kernel float32 990")))
    with pytest.raises(cukiln.CompileError, match=r"for compute capability 99\.0 or later"):
        op(X)


def test_any_damage_is_noticed(form):
    for position in range(0, len(form) - 1, 13):
        for text in (form[:position], f"{form[:position]}\x01{form[position + 1 :]}"):
            with pytest.raises(cukiln.ArgumentError, match="empty|not a serialised|damaged"):
                cukiln.Op.deserialize(text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("operator 1", "operator 2", "version 2 of the format, and this cukiln reads up to 1"),
        ("operator gate\n", "", "the field operator must come first"),
        ("operator gate", "operator gate way", 'the field operator ends with "way"'),
        ("scalar n", "vector n", 'the field "vector" is unknown'),
        ("scalar n y.size\n", "", "n has nothing of that name to fill it"),
        ("input x T[batch, 2 * channels, length]\n", "", "it has 0 inputs"),
        ("dtype float32", "dtype float64", "a kernel for each of its dtypes"),
        ("dtype float32", "dtype", "the field dtype lacks a part"),
        ("gain float 1.0", "gain text 1.0", '"text" is not bool, int or float'),
        ("gain float 1.0", "gain int 1.5", "gain is of type int, but got 1.5"),
        ("gain float 1.0", "gain float one", '"one", which is not a number'),
        ("pointer x 4", "pointer x 3", "not a power of two"),
        ("pointer x 4", "number x int64", "x must be a pointer"),
        ("pointer x 4", "walk 1", "an elementwise kernel takes one walk, and any other none"),
        ("pointer x 4", "pointer x -4", 'has "-4" for a number from 1 to 4096'),
        ("shared_bytes 0", "elementwise", "it is elementwise, so x must be T[...]"),
        ("shared_bytes 0", "pointer x 4", "pointer precedes its kernel"),
        ("\nptx ", "\nptx 9", "the PTX is shorter than it says"),
        ("\nptx ", "\nkernel int8 75 k\nptx ", "a kernel's field ptx is missing"),
        (".version", "\x7fELF", "it is not ASCII text"),
    ],
)
def test_a_field_that_is_missing_unknown_or_mistyped_is_named(form, old, new, message):
    assert old in form
    with pytest.raises(cukiln.ArgumentError, match=re.escape(message)):
        cukiln.Op.deserialize(signed(form.replace(old, new, 1)))


@pytest.mark.parametrize(
    ("old", "new"), [("number n int64", "number n int32"), ("pointer x 4", "pointer x 4\n" * 2)]
)
def test_parameters_that_the_ptx_lacks_are_refused(form, old, new):
    op = cukiln.Op.deserialize(signed(form.replace(old, new.strip())))
    with pytest.raises(cukiln.CompileError, match="its PTX has other parameters than it lists"):
        op(X)


def test_a_huge_form_is_refused():
    with pytest.raises(cukiln.ArgumentError, match="may have 67108864"):
        cukiln.Op.deserialize(bytes(2**26 + 1))
