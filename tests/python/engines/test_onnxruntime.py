"""cukiln's node in the real ONNX Runtime, on its CPU provider."""

import gc
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from onnx_graphs import helper, model, node, onnx, tensor

import cukiln
from cukiln.engines import _onnxruntime, ort_library, ort_session

ort = pytest.importorskip("onnxruntime")

RELEASE = tuple(map(int, ort.__version__.split(".")[:2]))
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]
X = np.arange(6, dtype="float32").reshape(2, 3)


@cache
def scale():
    op = cukiln.Op.elementwise("scale", "x * gain", attributes={"gain": 2.0}, dtypes=["float32"])
    return op.serialize()


@cache
def subtract():
    op = cukiln.Op.elementwise("subtract", "x - b", inputs=["x", "b"], dtypes=["float32"])
    return op.serialize()


@cache
def pick():
    """Inputs and outputs of several dtypes, and extents that are worked out."""
    source = """
    __global__ void pick(const float* x, const long long* columns, const double* offset, float* y,
                         bool* is_negative, int rows, int half, int n, int padding) {
        int i = blockIdx.x * blockDim.x + threadIdx.x, width = n + padding;
        if (i >= rows * width) return;
        int row = i / width, j = i % width;
        y[i] = j < n ? x[row * 2 * half + columns[j]] + *offset : 0;
        if (j < half) is_negative[row * half + j] = x[row * 2 * half + j] < 0;
    }"""
    return cukiln.Op(
        "pick",
        source,
        inputs={"x": "float32[rows, 2 * half]", "columns": "int64[n]", "offset": "float64[]"},
        outputs={"y": "float32[rows, n + padding]", "is_negative": "bool[rows, half]"},
        attributes={"padding": int},
    ).serialize()


def pick_model(x=("batch", 4), columns=("n",), outputs=("y", "signs"), **fields):
    dtypes = {"signs": "bool"}
    return model(
        [node(pick(), ["x", "columns", "offset"], outputs, **{"attributes": "padding=1"} | fields)],
        [tensor("x", x), tensor("columns", columns, "int64"), tensor("offset", [], "float64")],
        [tensor(name, None, dtypes.get(name, "float32")) for name in outputs if name],
    )


def scale_model(dtype="float32", result=None, **fields):
    nodes = [node(**{"definition": scale()} | fields)]
    return model(nodes, [tensor("x", None, dtype)], [tensor("y", None, result or dtype)])


def session_for(content, options=None):
    return ort_session(content, ["CPUExecutionProvider"], options)


def run(content, *inputs):
    return _onnxruntime.run(session_for(content), inputs)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def refused(text):
    return pytest.raises(Exception, match=rf"(?s)ONNXRuntimeError.*{re.escape(text)}")


def test_a_path_its_text_or_the_bytes(tmp_path):
    path = tmp_path / "módel.onnx"
    path.write_bytes(scale_model())
    for source in (path, str(path), path.read_bytes()):
        assert_same(ort_session(source).run(None, {"x": X})[0], 2 * X)
    with refused("absent.onnx"):
        ort_session(tmp_path / "absent.onnx")


def test_a_file_that_the_first_release_exported():
    path = Path(__file__).parents[1] / "stored/model_1.onnx"  # -add_scalar(x, 0.25)
    assert_same(run(path, X)[0], -(X + 0.25))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": 3}, "a path or a model's bytes, but got int"),
        ({"path": b"", "providers": "CPUExecutionProvider"}, "providers is a list"),
        ({"path": b"", "options": {}}, "SessionOptions, but got dict"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(cukiln.ArgumentError, match=message):
        ort_session(**arguments)


def test_options_are_kept_and_can_be_used_again():
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    first = ort_session(scale_model(), options=options)
    assert first.get_session_options().intra_op_num_threads == 1
    others = [ort_session(scale_model(), options=o) for o in (options, first.get_session_options())]
    del options, first
    gc.collect()
    for session in others:
        assert_same(session.run(None, {"x": X})[0], 2 * X)


def test_the_library_serves_a_session_of_your_own():
    with refused("CukilnOp"):
        ort.InferenceSession(scale_model())
    options = ort.SessionOptions()
    options.register_custom_ops_library(ort_library())
    assert_same(ort.InferenceSession(scale_model(), options).run(None, {"x": X})[0], 2 * X)


def test_the_cuda_provider_is_chosen_only_for_a_gpu():
    cpu, cuda = "CPUExecutionProvider", "CUDAExecutionProvider"
    assert _onnxruntime._default_providers([cpu]) == [cpu]
    with cukiln.device("cpu"):
        assert _onnxruntime._default_providers([cuda, cpu]) == [cpu]
    if cukiln.device().is_gpu:
        with cukiln.device("gpu:0"):
            assert _onnxruntime._default_providers([cuda, cpu]) == [(cuda, {"device_id": 0}), cpu]


def test_every_dtype_reaches_the_kernel():
    names = {"bool": "bool", "float16": "__half", "bfloat16": "__nv_bfloat16"}
    names |= {"float32": "float", "float64": "double"} | {name: f"{name}_t" for name in INTEGERS}
    dtypes = [name for name in DTYPES if name != "bfloat16" or RELEASE >= (1, 20)]
    parameters = ", ".join(f"const {names[d]}* x_{d}, {names[d]}* y_{d}" for d in dtypes)
    moves = " ".join(f"y_{d}[i] = x_{d}[2 - i];" for d in dtypes)
    source = f"""
    #include <cstdint>
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    __global__ void reverse({parameters}) {{ int i = threadIdx.x; {moves} }}"""
    inputs, outputs = ({f"{side}_{d}": f"{d}[3]" for d in dtypes} for side in "xy")
    op = cukiln.Op("reverse", source, inputs=inputs, outputs=outputs, grid=1, block=3)

    arrays = [np.array([0, 1, 100]).astype(getattr(ml_dtypes, d, d)) for d in dtypes]
    ports = ([tensor(f"{side}_{d}", [3], d) for d in dtypes] for side in "xy")
    results = run(model([node(op.serialize(), list(inputs), list(outputs))], *ports), *arrays)
    for result, array in zip(results, arrays, strict=True):
        assert result.dtype == array.dtype
        assert result.tobytes() == array[::-1].tobytes()


def test_one_definition_serves_each_of_its_dtypes():
    form = cukiln.Op.elementwise("halve", "x / 2", dtypes=["int32", "float64"]).serialize()
    for dtype, expected in [("int32", [1, 2]), ("float64", [1.5, 2.5])]:
        (y,) = run(scale_model(dtype, definition=form), np.array([3, 5], dtype))
        assert_same(y, np.array(expected, dtype))


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_several_inputs_and_outputs(rows):
    x = np.random.default_rng(0).normal(size=(rows, 4)).astype("float32")
    y, signs = run(pick_model(), x, np.array([3, 0, 3]), np.array(0.5))
    assert_same(y, np.pad(x[:, [3, 0, 3]] + np.float32(0.5), [(0, 0), (0, 1)]))
    assert_same(signs, x[:, :2] < 0)


def test_one_session_takes_scalars_empty_tensors_and_any_rank():
    ports = [tensor("x"), tensor("b")], [tensor("y")]
    session = session_for(model([node(subtract(), ["x", "b"])], *ports))
    generator = np.random.default_rng(0)
    for shapes in [((), ()), ((5,), ()), ((0, 3), (3,)), ((2, 1, 3), (4, 1)), ((2,) * 6, (2,))]:
        x, b = (np.asarray(generator.normal(size=shape), "float32") for shape in shapes)
        assert_same(_onnxruntime.run(session, [x, b])[0], np.asarray(x - b))


def test_inference_keeps_symbols_and_works_out_numbers():
    y, signs = session_for(pick_model(x=["batch", 6], columns=[7])).get_outputs()
    assert y.shape == ["batch", 8]
    if RELEASE >= (1, 28):
        assert signs.shape == ["batch", 3]

    (rows, width) = session_for(pick_model(x=[None, 6])).get_outputs()[0].shape
    assert type(rows) is type(width) is str
    assert len({rows, width, "n"}) == 3


def test_a_rule_gives_the_rank_that_the_model_does_not():
    shape = session_for(pick_model(x=None, columns=[7])).get_outputs()[0].shape
    assert (type(shape[0]), shape[1]) == (str, 8)


@pytest.mark.parametrize(
    ("x", "b", "expected"),
    [
        (["batch", "n"], ["n"], ["batch", "n"]),
        (["batch", 1], [1, "n"], ["batch", "n"]),
        (["n", 4], [5, "m"], [5, 4]),
        (["n"], [0], [0]),
        (["n"], ["m"], ["new"]),  # Either may turn out to be 1.
    ],
)
def test_inference_broadcasts(x, b, expected):
    content = model([node(subtract(), ["x", "b"])], [tensor("x", x), tensor("b", b)], [tensor("y")])
    shape = session_for(content).get_outputs()[0].shape
    assert ["new" if str(n).startswith("cukiln_") else n for n in shape] == expected


def test_a_chain_needs_no_value_info():
    nodes = [
        node(scale(), ["x"], ["a"]),
        helper.make_node("Neg", ["a"], ["b"]),
        node(subtract(), ["x", "b"], ["c"], name="second"),
        helper.make_node("Shape", ["c"], ["shape"]),
        helper.make_node("Neg", ["c"], ["y"]),
    ]
    outputs = [tensor("y"), tensor("shape", None, "int64")]
    y, shape = run(model(nodes, [tensor("x", ["batch", 3])], outputs), X)
    assert_same(y, -3 * X)
    assert list(shape) == [2, 3]


def test_an_unknown_rank_is_not_taken_for_a_scalar():
    nodes = [node(scale()), helper.make_node("Shape", ["y"], ["shape"])]
    outputs = [tensor("shape", None, "int64")]
    (shape,) = run(model(nodes, [tensor("x")], outputs, value_info=[tensor("y")]), X)
    assert list(shape) == [2, 3]


@pytest.mark.parametrize("level", ["ORT_DISABLE_ALL", "ORT_ENABLE_ALL"])
def test_optimising_keeps_nodes_apart_and_survives_saving(level, tmp_path):
    nodes = [
        node(scale(), ["x"], ["a"], name="a", attributes="gain=10"),
        node(scale(), ["x"], ["b"], name="b", attributes="gain=100"),
        node(scale(), ["x"], ["c"], name="c", attributes="gain=100"),
        node(scale(), ["constant"], ["d"], name="d"),
        helper.make_node("Sum", ["a", "b", "c", "d"], ["y"]),
    ]
    constant = onnx.numpy_helper.from_array(X[0], "constant")
    content = model(nodes, [tensor("x", ["n", 3])], [tensor("y")], initializer=[constant])
    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    for session in session_for(content, options), session_for(tmp_path / "optimised.onnx"):
        assert_same(session.run(None, {"x": X})[0], 210 * X + 2 * X[0])


def test_inside_a_branch():
    branches = {
        name: helper.make_graph(
            [node(scale(), ["x"], [name], attributes=f"gain={gain}")], name, [], [tensor(name)]
        )
        for name, gain in [("then_branch", 3), ("else_branch", 5)]
    }
    inputs = [tensor("x", ["n", 3]), tensor("flag", [], "bool")]
    content = model([helper.make_node("If", ["flag"], ["y"], **branches)], inputs, [tensor("y")])
    assert_same(run(content, X, np.array(True))[0], 3 * X)
    assert_same(run(content, X, np.array(False))[0], 5 * X)


def test_threads_share_a_session():
    session = session_for(scale_model())

    def work(size):
        x = np.arange(size, dtype="float32") + size
        assert_same(session.run(None, {"x": x})[0], 2 * x)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(0, 20_000, 100)))


MEASURE_LEAK = """
import ctypes, os, cukiln, numpy as np, onnxruntime
from cukiln.engines import ort_library

class Heap(ctypes.Structure):  # glibc's mallinfo, whose eighth number is the bytes in use.
    _fields_ = [("numbers", ctypes.c_int * 10)]
heap = ctypes.CDLL(None).mallinfo
heap.restype = Heap

def used_after(sessions, name):
    for _ in range(sessions):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        if name == "ours":
            options.register_custom_ops_library(ort_library())
        path = os.path.join(os.environ["MODELS"], name)
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        for _ in range(5):
            session.run(None, {"x": np.ones((9, 4), "f")})
    return heap().numbers[7]

for _ in range(5000):  # The CPU device remembers its last few thousand allocations.
    cukiln.empty(1, "f")
cukiln.synchronize()
for name in ("ours", "base"):
    print(min(np.diff([used_after(100, name) for _ in range(6)])) // 100)
"""


@pytest.mark.cpu_only
def test_dropped_sessions_leave_no_more_than_without_cukiln(python, tmp_path):
    ports = [tensor("x", ["n", 4])], [tensor("y")]
    (tmp_path / "ours").write_bytes(model([node(scale())], *ports))
    (tmp_path / "base").write_bytes(model([helper.make_node("Neg", "x", "y")], *ports))
    result = python(MEASURE_LEAK, MODELS=tmp_path)
    assert result.returncode == 0, result.stderr
    ours, base = map(int, result.stdout.split())  # Bytes for each session.
    assert ours < max(base, 0) + 48


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"definition": None}, "node 'ours': the attribute `definition`, which"),
        ({"definition": 7}, "`definition` must be a string"),
        ({"attributes": 2.5}, "`attributes` must be a string"),
        ({"attributes": ["gain=3"]}, "`attributes` must be a string"),
        ({"attributes": "gian=3"}, 'scale has no attribute "gian"'),
        ({"attributes": "gain=much"}, "not a number"),
        ({"attributes": b"gain=\xff"}, "not a number"),
        ({"gain": 3.0}, "`gain` belongs in the string `attributes`"),
        ({"plugin_version": "2"}, "Upgrade cukiln"),
        ({"inputs": ["x", "x"]}, "scale has 1 input (x), but the node has 2"),
        ({"dtype": "float64"}, "x must be float32, but is float64"),
        ({"dtype": "object"}, "input 0 has ONNX's element type 8 (string)"),
        ({"result": "int8"}, "the output `result` is float32, but the model declares int8"),
    ],
)
def test_a_wrong_node_is_refused_when_the_session_is_made(fields, message):
    with refused(message):
        session_for(scale_model(**fields))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"attributes": None}, "padding (int) is missing"),
        ({"attributes": "padding=0.5"}, "padding is of type int"),
        ({"outputs": ["y"]}, "pick has 2 outputs (y, is_negative), but the node has 1"),
        ({"outputs": ["y", "signs", "z"]}, "but the node has 3"),
        ({"outputs": ["y", ""]}, "leaves out the output `is_negative`"),
    ],
)
def test_wrong_attributes_and_outputs(fields, message):
    with refused(message):
        session_for(pick_model(**fields))


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[: len(text) // 2],
        lambda text: text.replace("mul", "add"),
        lambda text: text.replace("1", "9", 1),
        lambda text: b"\xff\0" + text.encode(),
        lambda text: text + "more",
    ],
    ids=["empty", "cut", "edited", "newer", "binary", "extended"],
)
def test_a_damaged_definition_gives_the_operators_own_error(damage):
    damaged = damage(scale())
    with pytest.raises(cukiln.ArgumentError) as cause:
        cukiln.Op.deserialize(damaged)
    with refused(str(cause.value)):
        session_for(scale_model(definition=damaged))


def test_without_value_info_the_cause_is_on_standard_error(capfd):
    nodes = [node(scale(), ["x"], ["a"], attributes="gian=3"), helper.make_node("Neg", "a", "y")]
    with refused("type inference failed"):
        session_for(model(nodes, [tensor("x", [3])], [tensor("y")]))
    assert capfd.readouterr().err.count('scale has no attribute "gian"') == 1


def test_a_wrong_shape_is_refused_when_it_runs():
    session = session_for(pick_model(x=None))
    rest = [np.arange(2), np.array(0.0)]
    with refused("x must be float32[rows, 2 * half], but its shape is (2, 3)"):
        _onnxruntime.run(session, [X, *rest])
    with refused("it has 1 axis"):
        _onnxruntime.run(session, [X[0], *rest])
    with pytest.raises(cukiln.ArgumentError, match=r"\(x, columns, offset\), but got 1"):
        _onnxruntime.run(session, [X])
    assert _onnxruntime.run(session, [X.T, *rest])[0].tolist() == [[0, 3, 0], [1, 4, 0], [2, 5, 0]]


def test_a_session_stays_on_the_device_where_it_was_made():
    # Only the CPU device notices a read just past an array, and goes on working after it.
    with cukiln.device("cpu"):
        session = session_for(pick_model())
    x = np.ones((1, 4), "float32")
    with refused("pick"):
        _onnxruntime.run(session, [x, np.array([4, 0]), np.array(0.0)])
    assert _onnxruntime.run(session, [x, np.arange(2), np.array(0.0)])[0].tolist() == [[1, 1, 0]]
