"""Both adapters, from TensorRT's real registry, through a plugin's whole life."""

import contextlib
import gc
import json
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tensorrt_sdk
from tensorrt_plugins import CCollection, Field, FromCpp, FromPython, RefusedError, Tensor, run, trt

import cukiln
from cukiln.engines import tensorrt

NAMES = ("CukilnOp", "CustomGeluPlugin", "AddScalar")
TOLERANCES = {"float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}
BIAS = np.array([0.5, -1, 0, 2, 0.25], np.float32)

# It has two inputs and two outputs, dtypes that differ, and extents that are worked out.
PAIRS = """
template <class T>
__global__ void pairs(const T* x, const int* offset, T* y, int* places, int half, int step,
                      float gain, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    y[i] = T(gain * (float(x[2 * i]) + float(x[2 * i + 1])));
    if (i < (half + step - 1) / step) places[i] = *offset + i * step;
}"""


@pytest.fixture(scope="module", params=["python", "python from c++", "c++"])
def adapter(request):
    """The class that calls plugins, with only that adapter's creators in the registry."""
    registry = trt.get_plugin_registry()
    if request.param != "python":
        tensorrt_sdk.caller()
    for creator in registry.all_creators:
        if creator.name in NAMES:
            registry.deregister_creator(creator)
    handle = None
    if request.param == "c++":
        handle = registry.load_library(str(tensorrt_sdk.plugin_library()))
    else:
        tensorrt.register()
    language = trt.APILanguage.CPP if request.param == "c++" else trt.APILanguage.PYTHON
    assert registry.get_creator("AddScalar", "1").api_language == language
    yield FromPython if request.param == "python" else FromCpp
    if handle is not None:
        registry.deregister_library(handle)


@pytest.fixture
def from_cpp(adapter):
    if adapter is FromPython:
        pytest.skip("Python cannot make the argument")
    return adapter


@pytest.fixture
def refused(capfd):
    """Expects an exception where Python is the caller, and otherwise a failure and a message."""

    @contextlib.contextmanager
    def expect(*words):
        capfd.readouterr()
        with pytest.raises((cukiln.ArgumentError, RefusedError)) as caught:
            yield
        message = str(caught.value) or "".join(capfd.readouterr())
        for word in words:
            assert word in message

    return expect


@pytest.fixture(scope="module")
def pairs():
    op = cukiln.Op(
        "pairs",
        PAIRS,
        inputs={"x": "T[batch, 2 * half]", "offset": "int32[1]"},
        outputs={"y": "T[batch, half]", "places": "int32[ceil_div(half, step)]"},
        attributes={"gain": 1.0, "step": 2},
        scalars={"n": "y.size"},
        dtypes=("float32", "float16"),
    )
    return Field("definition", op.serialize().encode(), "CHAR")


@pytest.fixture(scope="module")
def exported_node(tmp_path_factory):
    torch, onnx = pytest.importorskip("torch"), pytest.importorskip("onnx")

    class Model(torch.nn.Module):
        def forward(self, x, bias):
            return cukiln.ops.gelu(x, bias, approximate="tanh")

    path = tmp_path_factory.mktemp("tensorrt") / "gelu.onnx"
    cukiln.engines.export_onnx(Model().eval(), (torch.ones(2, 5), torch.ones(5)), path)
    (node,) = onnx.load(path).graph.node
    return node


def text(name, value):
    return Field(name, value.encode(), "CHAR")


def number(name, value, kind="INT32"):
    return Field(name, np.array([value], kind.lower()), kind)


def gelu(x):
    x = np.asarray(x, np.float64)
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def samples(shape, dtype="float32"):
    return np.random.default_rng(0).uniform(-4, 4, shape).astype(dtype)


def assert_close(actual, expected, dtype="float32"):
    assert (actual.dtype.name, actual.shape) == (dtype, expected.shape)
    tolerance = TOLERANCES[dtype]
    np.testing.assert_allclose(actual.astype(np.float64), expected, rtol=tolerance, atol=tolerance)


def deployed(adapter, name, fields, inputs, outputs):
    """Create, configure, serialise, recreate and attach. Each plugin outlives the one before."""
    original = adapter.create(name, fields)
    built = original.clone()
    original.destroy()
    tensors = len(inputs) + len(outputs)
    assert all(built.supports(position, inputs, outputs) for position in range(tensors))
    built.configure(inputs, outputs)
    stored = built.serialise()
    built.destroy()
    loaded = adapter.create(name, stored, phase="RUNTIME")
    assert loaded.serialise() == stored
    attached = loaded.attach()
    loaded.destroy()
    gc.collect(0)
    return attached


class TestLife:
    @pytest.mark.parametrize(
        ("dtype", "type_id"), [("float32", 0), ("float16", 1), ("bfloat16", 7)]
    )
    def test_gelu_with_a_bias(self, adapter, dtype, type_id):
        fields = [number("type_id", type_id), Field("bias", BIAS, "FLOAT32")]
        tensor = [Tensor(dtype, (2, 3, 5), dynamic=(0, 1))]
        plugin = deployed(adapter, "CustomGeluPlugin", fields, tensor, tensor)
        for shape in [(2, 3, 5), (7, 129, 5), (0, 3, 5)]:
            x = samples(shape, dtype)
            assert_close(run(plugin, [x])[0], gelu(x.astype(np.float64) + BIAS), dtype)
        plugin.destroy()

    @pytest.mark.parametrize("dtype", ["float32", "float16"])
    def test_add_scalar(self, adapter, dtype):
        tensor = [Tensor(dtype, (4, 8), dynamic=(0,))]
        plugin = deployed(adapter, "AddScalar", [number("scalar", 0.1, "FLOAT32")], tensor, tensor)
        for shape in [(4, 8), (1001, 8), ()]:
            x = samples(shape, dtype)
            assert_close(run(plugin, [x])[0], x.astype(np.float64) + 0.1, dtype)

    @pytest.mark.parametrize("dtype", ["float32", "float16"])
    def test_a_users_kernel(self, adapter, pairs, dtype):
        inputs = [Tensor(dtype, (3, 10), dynamic=(0, 1)), Tensor("int32", (1,))]
        outputs = [Tensor(dtype, (3, 5), dynamic=(0, 1)), Tensor("int32", (2,), dynamic=(0,))]
        fields = [pairs, text("attributes", "gain=0.5, step=3")]
        plugin = deployed(adapter, "CukilnOp", fields, inputs, outputs)
        for batch, half in [(3, 5), (17, 300)]:
            x = samples((batch, 2 * half), dtype)
            places = np.arange(100, 100 + half, 3)
            given = [x, np.array([100], np.int32)]
            y, actual_places = run(plugin, given, [(batch, half), places.shape])
            assert_close(y, x.astype(np.float64).reshape(batch, half, 2).mean(axis=2), dtype)
            np.testing.assert_array_equal(actual_places, places)

    def test_an_exported_node(self, adapter, exported_node):
        # The ONNX parser is documented to look a node up in this way, and to pass these fields.
        attributes = {attribute.name: attribute.s for attribute in exported_node.attribute}
        version, namespace = (
            attributes[f"plugin_{key}"].decode() for key in ("version", "namespace")
        )
        creator = trt.get_plugin_registry().get_creator(exported_node.op_type, version, namespace)
        names = [field.name for field in creator.field_names if field.name in attributes]
        fields = [Field(name, attributes[name] + b"\0", "CHAR") for name in names]
        x = samples((9, 5))
        (y,) = run(adapter.create(creator.name, fields, namespace), [x, BIAS])
        assert_close(y, gelu(x + BIAS))

    def test_the_default_stream(self, adapter):
        x = samples(100)
        (y,) = run(adapter.create("CustomGeluPlugin", []), [x], stream=cukiln.Stream.borrow(0))
        assert_close(y, gelu(x))

    def test_enqueue_keeps_to_its_stream_and_does_not_wait(self, adapter, gate):
        plugin = adapter.create("CustomGeluPlugin", [Field("bias", BIAS, "FLOAT32")])
        x = samples((4, 5))
        run(plugin, [x])
        stream = cukiln.Stream()
        with stream:
            given, late, made = cukiln.zeros_like(x), cukiln.asarray(x), cukiln.zeros_like(x)
            made.fill(late)  # A kernel's first launch may wait for the device.
            stream.synchronize()
            sides = [Tensor.of(given)], [Tensor.of(made)]
            gate.hold(stream)
            given.fill(late)
            plugin.change_shape(*sides)
            plugin.enqueue(*sides, stream)
            gate.open()
            assert_close(made.numpy(), gelu(x + BIAS))

    def test_a_graph_can_capture_it(self, adapter):
        plugin = adapter.create("CustomGeluPlugin", [Field("bias", BIAS, "FLOAT32")])
        x = samples((4, 5))
        run(plugin, [x])
        given, made = cukiln.zeros_like(x), cukiln.zeros_like(x)
        sides = [Tensor.of(given)], [Tensor.of(made)]
        with cukiln.graph() as graph:
            plugin.change_shape(*sides)
            plugin.enqueue(*sides, cukiln.current_stream())
        assert not made.numpy().any()
        given.fill(x)
        graph.launch()
        assert_close(made.numpy(), gelu(x + BIAS))

    @pytest.mark.gpu_only
    def test_another_librarys_graph_can_capture_it(self, adapter):
        torch = pytest.importorskip("torch")
        plugin = adapter.create("CustomGeluPlugin", [Field("bias", BIAS, "FLOAT32")])
        x = samples((4, 5))
        run(plugin, [x])
        given, made = torch.zeros(4, 5, device="cuda"), torch.zeros(4, 5, device="cuda")
        sides = [[Tensor("float32", (4, 5), address=t.data_ptr())] for t in (given, made)]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            plugin.change_shape(*sides)
            plugin.enqueue(*sides, cukiln.Stream.borrow(torch.cuda.current_stream()))
        assert not made.any()
        given.copy_(torch.from_numpy(x))
        graph.replay()
        assert_close(made.cpu().numpy(), gelu(x + BIAS))

    def test_clones_run_on_several_threads_in_several_dtypes(self, adapter):
        plugin = adapter.create("CustomGeluPlugin", [Field("bias", BIAS, "FLOAT32")])
        inputs = [samples((50, 5), dtype) for dtype in ["float32", "float16"] * 4]
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda x: run(plugin.attach(), [x])[0], inputs)
        for x, y in zip(inputs, results, strict=True):
            assert_close(y, gelu(x.astype(np.float64) + BIAS), x.dtype.name)

    def test_new_plugins_are_not_mistaken_for_deleted_ones(self, adapter):
        for scalar in range(100):
            plugin = adapter.create("AddScalar", [number("scalar", scalar)])
            plugin.clone().destroy()  # Before anything has been asked of it.
            clone = plugin.clone()
            plugin.destroy()
            assert clone.serialise()[-1].data == np.float64(scalar).tobytes()
            clone.destroy()
        gc.collect()

    @pytest.mark.parametrize("namespace", ["cukiln", ""])
    def test_a_plugin_is_named_as_its_creator(self, adapter, namespace):
        plugin = adapter.create("CustomGeluPlugin", [], namespace)
        assert plugin.clone().identity() == ("CustomGeluPlugin", "1", namespace)


class TestFields:
    @pytest.mark.parametrize("fields", [None, [], [Field("bias", None, "FLOAT32", 0)]])
    def test_gelu_has_defaults(self, adapter, fields):
        plugin = adapter.create("CustomGeluPlugin", fields)
        for dtype in ("float32", "float16"):
            x = samples((3, 7), dtype)
            assert_close(run(plugin, [x])[0], gelu(x), dtype)

    @pytest.mark.parametrize("fields", [None, []])
    @pytest.mark.parametrize(
        ("name", "field"), [("CukilnOp", "definition"), ("AddScalar", "scalar")]
    )
    def test_the_others_need_a_field(self, adapter, refused, name, field, fields):
        with refused(name, f"'{field}' is missing"):
            adapter.create(name, fields)

    @pytest.mark.parametrize(
        ("kind", "dtype"),
        [
            *((name.upper(), name) for name in ("float16", "float32", "float64")),
            *((name.upper(), name) for name in ("int8", "int16", "int32", "int64")),
            ("BF16", ml_dtypes.bfloat16),
            ("FP8", ml_dtypes.float8_e4m3fn),
        ],
    )
    @pytest.mark.parametrize("values", [[-2], [1.5, -3, 0, 2, 0.25]])
    def test_a_bias_of_any_numeric_type(self, adapter, kind, dtype, values):
        bias = np.array(values).astype(dtype)
        field = Field("bias", bias.tobytes(), kind, len(values))
        x = samples((3, 5))
        (y,) = run(adapter.create("CustomGeluPlugin", [field]), [x])
        assert_close(y, gelu(x + bias.astype(np.float64)))

    @pytest.mark.parametrize(
        ("kind", "dtype", "bits"),
        [
            ("FLOAT16", np.float16, 16),
            ("BF16", ml_dtypes.bfloat16, 16),
            ("FP8", ml_dtypes.float8_e4m3fn, 8),
            ("FP4", ml_dtypes.float4_e2m1fn, 4),
            ("INT4", ml_dtypes.int4, 4),
        ],
    )
    def test_every_value_of_the_small_types(self, adapter, kind, dtype, bits):
        if not hasattr(trt.PluginFieldType, kind):
            pytest.skip(f"this TensorRT has no {kind}")
        codes = np.arange(2**bits, dtype=np.uint16 if bits == 16 else np.uint8)
        data = codes[::2] | codes[1::2] << 4 if bits == 4 else codes
        plugin = adapter.create("CustomGeluPlugin", [Field("bias", data, kind, len(codes))])
        stored = np.frombuffer(plugin.serialise()[-1].data, np.float32)
        np.testing.assert_array_equal(stored, codes.view(dtype).astype(np.float32))

    def test_one_python_integer_declared_as_int32(self, adapter):
        fields = [Field(name, np.array([1]), "INT32") for name in ("typeId", "bias")]
        x = samples((3, 7), "float16")
        (y,) = run(adapter.create("CustomGeluPlugin", fields), [x])
        assert_close(y, gelu(x.astype(np.float64) + 1), "float16")

    @pytest.mark.parametrize("shape", [(2, 6), (4, 2, 6, 1, 1), (2, 2, 3)])
    def test_a_bias_spans_the_last_axes(self, adapter, shape):
        bias, x = samples(6), samples(shape)
        (y,) = run(adapter.create("CustomGeluPlugin", [Field("bias", bias, "FLOAT32")]), [x])
        assert_close(y, gelu(x.reshape(-1, 6) + bias).reshape(shape))

    @pytest.mark.parametrize("kind", ["CHAR", "UNKNOWN"])
    @pytest.mark.parametrize("ending", [b"", b"\0"])
    def test_text_with_or_without_its_nul(self, adapter, pairs, kind, ending):
        fields = [Field("definition", pairs.data + ending, kind), Field("attributes", ending, kind)]
        x = samples((1, 4))
        y, _ = run(adapter.create("CukilnOp", fields), [x, np.zeros(1, np.int32)], [(1, 2), (1,)])
        assert_close(y, x.reshape(1, 2, 2).sum(axis=2))

    @pytest.mark.parametrize(
        ("fields", "words"),
        [
            ([number("type", 0)], "no field 'type'. It takes: type_id, typeId, bias"),
            ([number("type_id", 3)], "0 for float32, 1 for float16 or 7 for bfloat16, but is 3"),
            ([number("typeId", 0.5, "FLOAT32")], "'typeId' is 0 for float32"),
            ([Field("type_id", np.ones(1, np.float32), "INT32")], "must be the declared one"),
            ([Field("type_id", np.zeros(2, np.int32), "INT32")], "is one number, but has 2"),
            ([number("type_id", 0), number("typeId", 1)], "are one field, but are 0 and 1"),
            ([number("bias", 1), number("bias", 2)], "'bias' is given twice"),
            ([text("bias", "0.5")], "'bias' needs a numeric type such as FLOAT32"),
            ([Field("bias", np.ones(3), "UNKNOWN")], "but has UNKNOWN"),
            ([Field("bias", np.ones(9), "DIMS", 1)], "but has DIMS"),
            ([Field("bias", np.arange(4), "FLOAT32")], "FLOAT32, but seems to hold integers"),
            ([Field("bias", np.arange(4), "FLOAT64")], "FLOAT64, but seems to hold integers"),
            ([number("bias", 1e300, "FLOAT64")], "does not fit in float32"),
            ([Field("bias", None, "FLOAT32", 4)], "'bias' has the length 4, but no data"),
            ([Field("bias", None, "FLOAT32", 4096)], "'bias' has the length 4096, but no data"),
            ([Field("bias", BIAS, "FLOAT32", -1)], "'bias' has the length -1"),
            ([number("cukiln_format", 2), number("new", 1)], "of format 2"),
        ],
    )
    def test_wrong_fields_for_gelu(self, adapter, refused, fields, words):
        with refused("CustomGeluPlugin: ", words):
            adapter.create("CustomGeluPlugin", fields)

    def test_wrong_fields_for_the_generic_creator(self, adapter, refused, pairs):
        for fields, words in [
            ([number("definition", 1)], "needs the type CHAR, but has INT32"),
            ([Field("definition", b"a\0b\0", "CHAR")], "has a NUL inside it"),
            ([text("definition", "__global__ void f(void* y) {}")], "operator"),
            ([Field("definition", pairs.data[:-100], "CHAR")], "damaged"),
            ([pairs, text("attributes", "gian=2")], "gian"),
            ([pairs, text("attributes", "step=0.5")], "step"),
            ([pairs, number("gain", 2)], "no field 'gain'. It takes: definition, attributes"),
        ]:
            with refused("CukilnOp: ", words):
                adapter.create("CukilnOp", fields)

    def test_a_field_with_no_name(self, from_cpp, refused):
        with refused("a field has no name"):
            from_cpp.create("AddScalar", [Field(None, BIAS, "FLOAT32")])

    @pytest.mark.parametrize("count", [2, -1])
    def test_a_collection_that_counts_fields_it_lacks(self, from_cpp, refused, request, count):
        if request.node.callspec.params["adapter"] != "c++":
            pytest.skip("TensorRT's own bindings read the collection")
        with refused(f"counts {count} fields, but holds none"):
            from_cpp.create("AddScalar", CCollection(count))

    @pytest.mark.parametrize(
        ("name", "formula"),
        [
            ("CukilnOp", lambda x: 1.5 * x),
            ("CustomGeluPlugin", lambda x: gelu(x + np.array([0.5, -1]))),
            ("AddScalar", lambda x: x + 2.5),
        ],
    )
    def test_the_fields_that_the_first_release_stored_still_run(self, adapter, name, formula):
        stored = json.loads(
            (Path(__file__).parents[1] / "stored/tensorrt-fields-1.json").read_text()
        )
        fields = [
            Field(field, data.encode() if kind == "CHAR" else bytes.fromhex(data), kind, length)
            for field, kind, length, data in stored[name]
        ]
        x = samples((3, 2))
        assert_close(run(adapter.create(name, fields, phase="RUNTIME"), [x])[0], formula(x))


class TestTensors:
    def test_the_dtypes_that_it_offers(self, adapter, pairs):
        def offered(plugin, inputs, *leading):
            """After `leading`. What comes later is invalid, as TensorRT leaves it."""
            found = []
            for dtype in ("float32", "float16", "bfloat16", "int32", "fp8"):
                tensors = [Tensor(name) for name in (*leading, dtype, "fp8", "fp8", "fp8")]
                outputs = tensors[inputs : inputs + plugin.output_count()]
                found += [dtype] * plugin.supports(len(leading), tensors[:inputs], outputs)
            return found

        biased = adapter.create("CustomGeluPlugin", [number("bias", 1)])
        assert offered(biased, 1) == ["float32", "float16", "bfloat16"]
        assert offered(biased, 1, "float16") == ["float16"]
        assert offered(adapter.create("CustomGeluPlugin", [number("typeId", 1)]), 1) == ["float16"]
        generic = adapter.create("CukilnOp", [pairs])
        assert offered(generic, 2) == ["float32", "float16"]
        assert offered(generic, 2, "float16") == ["int32"]
        assert offered(generic, 2, "float16", "int32") == ["float16"]
        assert offered(generic, 2, "float16", "int32", "float16") == ["int32"]

    def test_only_the_linear_format(self, from_cpp, request):
        if request.node.callspec.params["adapter"] != "c++" and not hasattr(trt, "TensorFormat"):
            pytest.skip("the lean package cannot read a format")
        plugin = from_cpp.create("CustomGeluPlugin", [])
        assert plugin.supports(1, [Tensor()], [Tensor()])
        assert not plugin.supports(1, [Tensor()], [Tensor(format=1)])

    def test_wrong_tensors_are_refused_while_building(self, adapter, refused, pairs):
        plugin = adapter.create(
            "CustomGeluPlugin", [number("type_id", 0), Field("bias", BIAS, "FLOAT32")]
        )
        with refused("number of inputs is 1, but it was given 2"):
            plugin.output_types(["float32", "float32"])
        with refused("number of inputs is 1, but it was given 0"):
            plugin.output_types([])
        with refused("CustomGeluPlugin", "int32"):
            plugin.output_types(["int32"])
        with refused("DataType 6 is not supported"):
            plugin.output_types(["fp8"])
        with refused("type_id asks for float32, but got float16"):
            plugin.configure(*[[Tensor("float16", (2, 5), dynamic=(0,))]] * 2)
        with refused("bias of 5 values does not match the last axes of an input of shape (5, 4)"):
            plugin.configure(*[[Tensor("float32", (5, 4))]] * 2)
        inputs = [Tensor("float32", (3, 9)), Tensor("int32", (1,))]
        with refused("CukilnOp", "pairs", "9"):
            adapter.create("CukilnOp", [pairs]).configure(inputs, inputs)

    def test_wrong_tensors_are_refused_while_running(self, adapter, refused):
        plugin = adapter.create("CustomGeluPlugin", [Field("bias", BIAS * 1e5, "FLOAT32")])
        with refused("does not match the last axes"):
            run(plugin, [samples((5, 4))])
        with refused("the bias -100000 does not fit in float16"):
            run(plugin, [samples((4, 5), "float16")])
        array, host = cukiln.zeros((4, 5), "float32"), np.zeros((4, 5), np.float32)
        good, stream = [Tensor.of(array)], cukiln.current_stream()
        plugin.change_shape(good, good)
        with refused("not a device's memory"):
            plugin.enqueue(good, [Tensor("float32", (4, 5), address=host.ctypes.data)], stream)
        with refused("null address"):
            plugin.enqueue([Tensor("float32", (4, 5))], good, stream)


class TestSymbolicShapes:
    @pytest.mark.parametrize("fields", [[], [Field("bias", BIAS, "FLOAT32")]])
    def test_gelu_keeps_its_shape(self, adapter, fields):
        plugin = adapter.create("CustomGeluPlugin", fields)
        assert plugin.output_shapes([Tensor(shape=(2, 1, 5), dynamic=(1,))]) == [((2, 1, 5), (1,))]
        assert plugin.output_shapes([Tensor(shape=())]) == [((), ())]

    @pytest.mark.parametrize(
        ("dynamic", "of_y", "of_places"), [((), (), ()), ((0,), (0,), ()), ((1,), (1,), (0,))]
    )
    def test_rules_become_expressions(self, adapter, pairs, dynamic, of_y, of_places):
        plugin = adapter.create("CukilnOp", [pairs, text("attributes", "step=3")])
        for batch, half, places in [(4, 7, 3), (1, 6, 2), (0, 0, 0)]:
            inputs = [Tensor(shape=(batch, 2 * half), dynamic=dynamic), Tensor("int32", (1,))]
            assert plugin.output_shapes(inputs) == [((batch, half), of_y), ((places,), of_places)]

    def test_a_wrong_rank_is_refused(self, adapter, refused, pairs):
        with refused("CukilnOp", "pairs"):
            adapter.create("CukilnOp", [pairs]).output_shapes([Tensor(shape=(4,))] * 2)

    def test_broadcasting(self, adapter):
        op = cukiln.Op.elementwise("add", "a + b", inputs=("a", "b"), dtypes=["float32"])
        plugin = adapter.create("CukilnOp", [text("definition", op.serialize())])
        for a, b in [(1, 1), (1, 4), (4, 1), (4, 4), (0, 1), (1, 0), (0, 0)]:
            for of_a, of_b in [((), ()), ((1,), ()), ((), (0,)), ((1,), (0,))]:
                inputs = [Tensor(shape=(3, a), dynamic=of_a), Tensor(shape=(b,), dynamic=of_b)]
                ((shape, dynamic),) = plugin.output_shapes(inputs)
                assert shape == np.broadcast_shapes((3, a), (b,))
                is_known = not (of_a or of_b) or (not of_a and a != 1) or (not of_b and b != 1)
                assert dynamic == (() if is_known else (1,))

    def test_every_operation_of_a_rule(self, adapter):
        rule = "T[max(n - 5, 1), min(n * n, 20) + n % 3, (n - 10) // 4 + 3]"
        op = cukiln.Op(
            "f", "__global__ void f(void* y) {}", inputs={"x": "T[n]"}, outputs={"y": rule}
        )
        plugin = adapter.create("CukilnOp", [text("definition", op.serialize())])
        for n in (1, 4, 7, 14):
            expected = (max(n - 5, 1), min(n * n, 20) + n % 3, (n - 10) // 4 + 3)
            assert plugin.output_shapes([Tensor(shape=(n,))]) == [(expected, ())]
            assert plugin.output_shapes([Tensor(shape=(n,), dynamic=(0,))]) == [
                (expected, (0, 1, 2))
            ]

    @pytest.mark.parametrize(
        ("rule", "words"),
        [
            ("T[8 // (n - 4)]", "divides by 0"),
            ("T[n * 4611686018427387904]", "does not fit in 64 bits"),
            ("T[n, 1, 1, 1, 1, 1, 1, 1, 1]", "has 9 axes, and TensorRT allows 8"),
            ("float64[n]", "TensorRT has no tensors of float64"),
        ],
    )
    def test_outputs_that_tensorrt_cannot_have(self, adapter, refused, rule, words):
        op = cukiln.Op(
            "f", "__global__ void f(void* y) {}", inputs={"x": "T[n]"}, outputs={"y": rule}
        )
        plugin = adapter.create("CukilnOp", [text("definition", op.serialize())])
        with refused("CukilnOp: ", words):
            plugin.output_types(["float32"])
            plugin.output_shapes([Tensor(shape=(4,))])
