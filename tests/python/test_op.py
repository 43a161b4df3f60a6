"""Operators around users' kernels, called on arrays."""

import gc
import re
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cukiln
from operator_cases import GATE_SOURCE, make_gate, make_histogram, make_vector_copy

GATE = make_gate(dtypes=["float32", "float64", "float16", "bfloat16"])
HISTOGRAM = make_histogram()
X = np.random.default_rng(0).normal(size=(2, 6, 50)).astype("float32")


def expected_gate(x, gain=1.0):
    a, b = np.split(x.astype("float64"), 2, axis=1)
    return gain * np.tanh(a) / (1 + np.exp(-b))


def refused(message):
    return pytest.raises(cukiln.ArgumentError, match=re.escape(message))


@pytest.mark.parametrize(
    ("dtype", "error"),
    [("float32", 1e-6), ("float64", 1e-6), ("float16", 1e-3), (ml_dtypes.bfloat16, 8e-3)],
)
def test_the_inputs_dtype_chooses_the_kernel(dtype, error):
    x = X.astype(dtype)
    y = GATE(x, gain=1.5)
    assert (type(y), y.dtype) == (np.ndarray, x.dtype)
    np.testing.assert_allclose(y.astype("float64"), expected_gate(x, 1.5), atol=error)


@pytest.mark.parametrize("shape", [(1, 2, 1), (3, 10, 300), (0, 4, 5), (2, 0, 5)])
def test_shapes_follow_the_rules(shape):
    x = np.linspace(-2, 2, np.prod(shape), dtype="float32").reshape(shape)
    y = GATE(cukiln.asarray(x))
    assert (type(y), y.shape) == (cukiln.Array, expected_gate(x).shape)
    np.testing.assert_allclose(y.numpy(), expected_gate(x), atol=1e-6)


def test_a_view_with_gaps_is_read_by_its_indices():
    view = cukiln.asarray(X)[::-1, :, ::2]
    np.testing.assert_allclose(GATE(view).numpy(), expected_gate(X[::-1, :, ::2]), atol=1e-6)


@pytest.mark.parametrize("count", [1000, 0])
def test_zeroed_outputs_mixed_dtypes_and_shared_memory(count):
    ids = (np.arange(count, dtype="int32") * 7 % 5).reshape(10, -1)
    weights = np.arange(count, dtype="float64").reshape(ids.shape)
    for _ in range(2):  # The second call gets the first one's memory.
        totals, seen = HISTOGRAM(cukiln.asarray(ids), weights, bins=6, doubled=True)
        assert totals.numpy().tolist() == list(2 * np.bincount(ids.ravel(), weights.ravel(), 6))
        assert (seen.shape, seen.dtype, seen.item()) == ((), "int64", count)
        del totals, seen


def test_it_runs_on_the_current_stream(gate):
    x = cukiln.asarray(X)
    GATE(x)
    cukiln.synchronize()
    with cukiln.Stream() as stream:
        gate.hold(stream)
        y = GATE(x)
        assert not stream.is_done()
        gate.open()
        np.testing.assert_allclose(y.numpy(), expected_gate(X), atol=1e-6)


def test_a_graph_replays_it_after_it_has_gone():
    op, ids, weights = make_histogram(), cukiln.zeros(8, "int32"), cukiln.ones(8, "float32")
    with cukiln.graph() as recorded:
        totals, _ = op(ids, weights, bins=2)
    del op
    gc.collect()
    ids[:3] = 1
    recorded.launch()
    recorded.launch()
    assert totals.numpy().tolist() == [5, 3]


def test_threads_may_make_the_first_call_together():
    op = make_gate()
    with ThreadPoolExecutor(4) as pool:
        for gain, y in enumerate(pool.map(lambda gain: op(X, gain=gain), range(8))):
            np.testing.assert_allclose(y, expected_gate(X, gain), atol=1e-5)


@pytest.mark.gpu_only
def test_it_runs_where_its_inputs_are():
    with cukiln.device("cpu"):
        on_cpu = cukiln.asarray(X)
        ids = cukiln.zeros(3, "int32")
    assert GATE(on_cpu).device == on_cpu.device
    with refused("histogram: ids is on cpu, but weights is on gpu:0."):
        HISTOGRAM(ids, cukiln.ones(3, "float32"), bins=1)


@pytest.mark.cpu_only
def test_a_fault_names_the_users_line():
    op = make_gate(scalars={"n": "y.size + 1"})
    with pytest.raises(cukiln.KernelFault, match=r"gate\.cu:7.*past the end of `x`"):
        op(X)


@pytest.mark.cpu_only
def test_a_fault_goes_to_the_thread_that_caused_it():
    def outcome(bad):
        try:
            return HISTOGRAM(np.int32([10**6 * bad]), np.float32([2]), bins=1)[0].item()
        except cukiln.KernelFault:
            return "fault"

    def many(bad):
        with cukiln.device("cpu"):
            return {outcome(bad) for _ in range(200)}

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(many, [False, True])) == [{2}, {"fault"}]


def test_an_empty_grid_may_not_leave_an_output_unwritten():
    with pytest.raises(cukiln.LaunchError, match="the grid is empty.*nothing would write y"):
        make_gate(grid="n // 1024", block=1024)(X)


def test_a_slice_is_aligned_for_the_kernels_pointer():
    x = np.arange(9, dtype="float32")
    assert make_vector_copy()(cukiln.asarray(x)[1:]).numpy().tolist() == x[1:].tolist()


def test_the_kernel_may_be_named_with_further_template_arguments():
    source = """
    __global__ void other() {}
    template <class T, int Factor> __global__ void scale(const T* x, T* y) { *y = *x * Factor; }"""
    rules = {"inputs": {"x": "T[]"}, "outputs": {"y": "T[]"}, "dtypes": ["int16"]}
    assert cukiln.Op("triple", source, kernel="scale<T, 3>", **rules)(np.int16(5)) == 15
    with refused("triple: the source has the kernels scale, other. Say which with `kernel`."):
        cukiln.Op("triple", source, **rules)(np.int16(5))


def test_threads_have_up_to_three_dimensions():
    source = """
    __global__ void flip(const float* x, float* y, int rows, int columns) {
        int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
        if (r < rows && c < columns) y[c * rows + r] = x[r * columns + c];
    }"""
    op = cukiln.Op(
        "flip",
        source,
        inputs={"x": "float32[rows, columns]"},
        outputs={"y": "float32[columns, rows]"},
        threads=("columns", "rows"),
    )
    x = X.reshape(12, 50)
    np.testing.assert_array_equal(op(x), x.T)


RULES = st.recursive(
    st.sampled_from(["a", "b", "k", "x.size"]) | st.integers(0, 9).map(str),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner),
        st.builds("{} {} {}".format, inner, st.sampled_from(["//", "%"]), st.integers(1, 5)),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner),
        st.builds("ceil_div({}, {})".format, inner, st.integers(1, 5)),
        st.builds("-({})".format, inner),
    ),
    max_leaves=8,
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(RULES, st.integers(0, 7), st.integers(0, 7), st.integers(-7, 7))
def test_rules_mean_what_they_do_in_python(rule, a, b, k):
    rule = f"({rule}) + 1000000000000000"
    op = cukiln.Op(
        "op", "", inputs={"x": "T[a, b]"}, outputs={"y": f"bool[{rule}]"}, attributes={"k": int}
    )
    names = {"a": a, "b": b, "k": k, "x": np.empty((a, b)), "ceil_div": lambda n, d: -(-n // d)}
    expected = eval(rule, names)
    assert op._native.output_types([("float32", (a, b))], {"k": k}) == [("bool", (expected,))]

    # An engine with symbolic extents must arrive at the same.
    steps, [[last]] = op._native.shape_program([2])
    leaves = {"constant": lambda i, _: i, "extent": lambda _, j: (a, b)[j]}
    leaves["attribute"] = lambda *_: k
    values = []
    for name, i, j in steps:
        if name in leaves:
            values.append(leaves[name](i, j))
        else:
            values.append(getattr(np, name)(values[i], values[j]))
    assert values[last] == expected


def test_scalars_may_shape_outputs_and_attributes_divide_axes():
    op = cukiln.Op(
        "op",
        "",
        inputs={"x": "T[..., heads * depth, length]", "w": "T[width]"},
        outputs={"y": "T[heads, ..., depth, steps]"},
        attributes={"heads": 4},
        scalars={"total": "y.size", "steps": "length - width + 1"},
    )
    inputs = [("float32", (7, 2, 12, 10)), ("float32", (3,))]
    assert op._native.output_types(inputs, {}) == [("float32", (4, 7, 2, 3, 8))]
    with refused("op: y is T[heads, ..., depth, steps], which gives the shape (4, 3, -1) for"):
        op._native.output_types([("float32", (12, 1)), ("float32", (3,))], {})
    with refused("op: heads * depth divides by 0"):
        op._native.output_types(inputs, {"heads": 0})


IDS, WEIGHTS = np.zeros(4, "int32"), np.ones(4, "float32")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GATE(), "gate takes 1 input (x), but got 0."),
        (lambda: GATE(X, X), "gate takes 1 input (x), but got 2."),
        (lambda: GATE(X, 2.0), "but got float. Attributes are given by name."),
        (lambda: GATE([1.0]), "gate: x must be an array or a tensor, but got list."),
        (lambda: GATE(X[0]), "but its shape is (6, 50), and it has 2 axes."),
        (lambda: GATE(X[:, :5]), "its shape is (2, 5, 50), and 5 is not a multiple of 2."),
        (
            lambda: GATE(X.astype("int32")),
            "gate: x must be float32, float64, float16 or bfloat16, but is int32.",
        ),
        (lambda: GATE(X, gian=1), 'no attribute "gian". It has gain, and takes inputs by'),
        (lambda: GATE(X, gain="2"), "gain must be a bool, an int or a float, but got str."),
        (lambda: GATE(X, gain=1e300), "(float gain): expected"),
        (lambda: HISTOGRAM(IDS, WEIGHTS), "the attribute bins (int) is missing"),
        (lambda: HISTOGRAM(IDS, WEIGHTS, bins=2.5), "bins is of type int, but got 2.5."),
        (lambda: HISTOGRAM(IDS, WEIGHTS, bins=2**70), "bins does not fit in 64 bits."),
        (lambda: HISTOGRAM(IDS, WEIGHTS, bins=2**62), "the shape is too large"),
        (lambda: HISTOGRAM(IDS, WEIGHTS, bins=1, doubled=2), "is of type bool, but got 2."),
        (lambda: HISTOGRAM(WEIGHTS, WEIGHTS, bins=1), "ids must be int32, but is float32."),
        (lambda: HISTOGRAM(IDS, WEIGHTS[1:], bins=1), "its ... differs from that of ids, (4,)."),
        (lambda: make_gate(inputs={"x": "T[batch, channels, 3]"}, scalars={"n": 1, "length": 3})(X),
         "axis 2 is not 3."),
        (lambda: make_gate(inputs={"x": "T[batch, channels, batch]"},
                           scalars={"n": 1, "length": 3})(X), "and batch is 2."),
        (lambda: make_gate(scalars={"n": "y.size * 9223372036854775807"})(X), "fit in 64 bits."),
    ],
)  # fmt: skip
def test_a_bad_call_names_its_cause(call, message):
    with refused(message):
        call()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": {}}, "gate: it has 0 inputs"),
        ({"inputs": ["x"]}, "inputs must be a dict"),
        ({"inputs": {"x": "[n]"}}, "needs a dtype and then a shape"),
        ({"inputs": {"x": "float[n]"}}, '"float" is not a dtype that operators take. Use float32'),
        ({"inputs": {"x": "T[n"}}, "needs a comma or ] at its end"),
        ({"inputs": {"x": "T[..., ...]"}}, "needs a name or a number"),
        ({"inputs": {"x; //": "T[n]"}}, '"x; //" is not a name'),
        ({"inputs": {"x": "T[a + b]"}}, '"a + b" uses a, which is not known there'),
        ({"inputs": {"gain": "T[n]"}}, "the name gain is given to two things"),
        ({"inputs": {"T": "T[n]"}}, "the name T is reserved"),
        ({"outputs": {"y": "T[batch / 2]"}}, "needs // or ceil_div"),
        ({"outputs": {"y": "T[bach]"}}, '"bach" uses bach, which is not known there'),
        ({"outputs": {"y": "T[y.size]"}}, "uses y.size, which is not known there"),
        ({"outputs": {"y": "T[x.shape]"}}, "only x.size follows a dot"),
        ({"outputs": {"y": "T[x]"}}, "uses x, which is a tensor. Its size is x.size"),
        ({"outputs": {"y": "T[gain]"}}, "uses gain, which is a float"),
        ({"outputs": {"y": "T[abs(batch)]"}}, "the functions are min, max and ceil_div"),
        ({"outputs": {"y": "T[...]"}}, "has a ..., but no input does"),
        ({"scalars": {"n": "(" * 100}}, "nests more than 64 deep"),
        ({"scalars": {"n": "1+" * 3000 + "1"}}, "may have 4096"),
        ({"scalars": {"n": "9" * 20}}, "a number of at most 63 bits"),
        ({"scalars": {"n": 1.5}}, "a rule is a str or an int, not float"),
        ({"attributes": {"gain": str}}, "gain must be a bool, an int or a float"),
        ({"dtypes": []}, "dtypes is empty"),
        ({"dtypes": "float32"}, "dtypes must be a list"),
        ({"dtypes": ["complex64"]}, '"complex64" is not a dtype that operators take'),
        ({"dtypes": ["int8", "bool"], "inputs": {"x": "int8[n]"}}, "no input of dtype T"),
        ({"grid": 1}, "grid and block go together"),
        ({"grid": 1, "block": 1, "threads": 1}, "give either threads, or grid and block"),
        ({"threads": (1, 1, 1, 1)}, "4 dimensions of threads"),
        ({"zeroed": ["x"]}, 'zeroed names "x", which is not an output'),
        ({"capability": 7.5}, "Write 75 for compute capability 7.5"),
        ({"capability": 8}, "Write 75 for compute capability 7.5"),
        ({"backward": abs}, "backward must be an Op"),
        ({"backward": HISTOGRAM}, "has the input ids, which must be one of x, y, grad_y."),
        ({"backward": GATE}, "has the output y, which must be one of grad_x."),
        ({"source": abs}, "the source must be CUDA C++ as text"),
    ],
)
def test_a_bad_definition_names_its_cause(changes, message):
    with refused(message):
        make_gate(**changes)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("float* x, float* y", "`float* x` must point to const"),
        ("const float* x, const float* y", "points to const, but it is an output"),
        ("const double* x, float* y", "does not suit x, which is float32. Declare it with float"),
        ("const float* x, float* y, int size", "size has nothing of that name to fill it"),
        ("const float* x, float* y, int", "needs a name"),
        ("const float* x, float* y, int gain", "is int32, but the attribute is a float"),
        ("const float* x, float* y, float2 gain", "is neither a pointer nor a plain number"),
        ("const float* x, float* y, int* n", "is a pointer, but that name is a number's"),
        ("float x, float* y", "must be a pointer"),
        (
            "const float* x, float* y, signed char n",
            "expected an integer from -128 to 127, got 300",
        ),
        ("const float* x", "the kernel has no parameter y"),
    ],
)
def test_a_kernel_that_does_not_suit_the_rules_is_refused(parameters, message):
    with refused(message):
        make_gate(f"__global__ void k({parameters}) {{}}")(X)


def test_a_compile_error_has_the_users_line():
    op = make_gate(GATE_SOURCE.replace("tanhf", "tanhh"))
    with pytest.raises(cukiln.CompileError, match=r'gate\.cu\(7\).*"tanhh"'):
        op(X)


def test_repr_shows_the_rules():
    assert repr(HISTOGRAM) == (
        "<cukiln.Op histogram(ids: int32[...], weights: T[...], *, bins: int, "
        "doubled: bool = false) -> (totals: T[bins], seen: int64[])>"
    )
