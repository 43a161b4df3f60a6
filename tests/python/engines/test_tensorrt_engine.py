"""The helper that builds and runs an engine. Building needs the full TensorRT and a GPU."""

import math

import numpy as np
import pytest
import tensorrt_sdk

import cukiln
from cukiln.engines import tensorrt
from cukiln.engines.tensorrt import _engine, _log, _profile

trt = tensorrt_sdk.package()
IS_FULL = hasattr(trt, "Builder")
needs_the_builder = pytest.mark.skipif(
    not IS_FULL, reason="building an engine needs the full TensorRT, and this is its lean runtime"
)
INPUTS = {"x": (-1, 8, -1), "mask": (-1,), "scale": ()}


def gelu(x):
    x = np.asarray(x, np.float64)
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@needs_the_builder
@pytest.mark.gpu_only
class TestWithTheBuilder:
    def test_an_exported_model(self, tmp_path):
        torch = pytest.importorskip("torch")

        class Model(torch.nn.Module):
            def forward(self, x, bias):
                y = cukiln.ops.gelu(2 * x, bias, approximate="tanh")
                return y, cukiln.ops.add_scalar(y, 1.5)

        path = tmp_path / "model.onnx"
        cukiln.engines.export_onnx(
            Model().eval(),
            (torch.ones(4, 8), torch.ones(8)),
            path,
            dynamic_axes={"x": {0: "batch"}},
        )
        built = tensorrt.build_engine(path, [((4, 8), (8,)), ((1, 8), (8,)), ((64, 8), (8,))])
        built.save(tmp_path / "model.plan")
        bias = np.linspace(-1, 1, 8, dtype=np.float32)
        for engine in (built, tensorrt.Engine.load(tmp_path / "model.plan")):
            for batch in (1, 64):
                x = np.random.default_rng(0).normal(size=(batch, 8)).astype(np.float32)
                expected = [gelu(2 * x + bias), gelu(2 * x + bias) + 1.5]
                np.testing.assert_allclose(engine(x, bias), expected, atol=1e-5)
                on_device = engine(cukiln.asarray(x), cukiln.asarray(bias))
                np.testing.assert_allclose([y.numpy() for y in on_device], expected, atol=1e-5)
        with pytest.raises(cukiln.ArgumentError, match=r"does not take the shape \(65, 8\)"):
            built(np.zeros((65, 8), np.float32), bias)

    def test_a_network_made_by_hand(self):
        creator = tensorrt.register().get_creator("CustomGeluPlugin", "1")
        bias = trt.PluginField("bias", np.array([1]), trt.PluginFieldType.INT32)
        plugin = creator.create_plugin(
            "gelu", trt.PluginFieldCollection([bias]), trt.TensorRTPhase.BUILD
        )
        builder = trt.Builder(trt.Logger())
        network = builder.create_network(0)
        layer = network.add_plugin_v3([network.add_input("x", trt.float32, (3, 4))], [], plugin)
        network.mark_output(layer.get_output(0))
        plan = builder.build_serialized_network(network, builder.create_builder_config())
        x = np.linspace(-3, 3, 12, dtype=np.float32).reshape(3, 4)
        np.testing.assert_allclose(tensorrt.Engine(plan)(x)[0], gelu(x + 1), atol=1e-5)

    def test_the_parsers_errors_are_reported(self, tmp_path):
        onnx = pytest.importorskip("onnx")
        model = onnx.parser.parse_model("""
            <ir_version: 8, opset_import: ["" : 17, "other" : 1]>
            graph (float[2] x) => (float[2] y) { y = other.Unheard(x) }
        """)
        onnx.save(model, tmp_path / "model.onnx")
        with pytest.raises(cukiln.CompileError, match=r"(?s)cannot parse.*Unheard"):
            tensorrt.build_engine(tmp_path / "model.onnx")


@pytest.mark.skipif(IS_FULL, reason="needs the lean runtime alone")
def test_the_lean_runtime_cannot_build():
    with pytest.raises(cukiln.SetupError, match="needs the full TensorRT.*pip install tensorrt"):
        tensorrt.build_engine("model.onnx")


@pytest.mark.cpu_only
def test_an_engine_needs_a_gpu():
    with pytest.raises(cukiln.SetupError, match="TensorRT needs a GPU"):
        tensorrt.Engine(b"")


@pytest.mark.gpu_only
def test_what_is_no_engine_is_refused_with_tensorrts_reason(python):
    result = python("""
        import cukiln
        for plan in (bytes(4096), "model.plan"):
            try:
                cukiln.engines.tensorrt.Engine(plan)
            except cukiln.ArgumentError as error:
                print(error)
    """)
    assert result.returncode == 0, result.stderr
    first, *reasons, last = result.stdout.splitlines()
    assert first == "TensorRT cannot load the engine"
    assert any("Error Code" in reason for reason in reasons)
    assert last.endswith("use Engine.load.")


def test_tensorrts_errors_are_kept_for_the_exception(caplog):
    _log.forget_errors()
    for severity in ("INFO", "WARNING", "ERROR"):
        # The base class's method goes through C++.
        trt.ILogger.log(_log.logger(trt), getattr(trt.ILogger, severity), f"100% {severity}")
    assert _log.explained("it failed") == "it failed\n  100% ERROR"
    assert caplog.messages == ["100% WARNING", "100% ERROR"]


class TestProfile:
    def test_examples_give_the_bounds_and_the_first_is_tuned_for(self):
        examples = [(np.zeros((4, 8, 2)), np.zeros(4), np.float32(1)), ((1, 8, 9), [7], ())]
        assert _profile.ranges_of(INPUTS, examples, {}) == {
            "x": ((1, 8, 2), (4, 8, 2), (4, 8, 9)),
            "mask": ((4,), (4,), (7,)),
        }

    def test_a_range_takes_the_place_of_examples(self):
        ranges = _profile.ranges_of(INPUTS, [((2, 8, 2), (2,), ())], {"mask": [[0], [2], [5]]})
        assert ranges == {"x": ((2, 8, 2),) * 3, "mask": ((0,), (2,), (5,))}

    def test_fixed_shapes_need_nothing(self):
        assert _profile.ranges_of({"x": (2, 3)}, [], {}) == {}

    @pytest.mark.parametrize(
        ("examples", "ranges", "message"),
        [
            ([], {}, r"'x' has the dynamic shape \(-1, 8, -1\), so it needs examples"),
            ([np.zeros((3, 8, 2))], {}, "for each input: x, mask, scale"),
            ([((1, 8, 1),)], {}, "for each input: x, mask, scale"),
            ([((1, 7, 1), (1,), ())], {}, r"which \(1, 7, 1\) is not"),
            ([((1, 8), (1,), ())], {}, r"which \(1, 8\) is not"),
            ([((1, 8, 1), "long", ())], {}, "an array or a shape for 'mask'"),
            ([], {"y": []}, "no input 'y'"),
            ([], {"x": [(1, 8, 1), (2, 8, 1)]}, "three shapes in order"),
            ([], {"x": [(2, 8, 1), (1, 8, 1), (3, 8, 1)]}, "three shapes in order"),
        ],
    )
    def test_refusals(self, examples, ranges, message):
        with pytest.raises(cukiln.ArgumentError, match=message):
            _profile.ranges_of(INPUTS, examples, ranges)


class TestInputs:
    def test_an_array_that_suits_is_not_copied(self):
        array = cukiln.zeros((4, 8), "float32")
        assert _engine._as_input("x", "float32", array).address == array.address

    @pytest.mark.parametrize("view", [lambda a: a.T, lambda a: a[1:], lambda a: a[:, ::2]])
    def test_others_become_contiguous_and_aligned(self, view):
        host = np.arange(32, dtype=np.float32).reshape(4, 8)
        for given in (view(host), view(cukiln.asarray(host))):
            array = _engine._as_input("x", "float32", given)
            assert array.is_contiguous
            assert array.address % 256 == 0
            np.testing.assert_array_equal(array.numpy(), view(host))

    def test_the_engines_stream_waits_for_work_on_them(self, gate):
        array, theirs, engines = cukiln.zeros(8, "float32"), cukiln.Stream(), cukiln.Stream()
        array.fill(1)  # A kernel's first launch may wait for the device.
        cukiln.synchronize()
        with theirs:
            gate.hold(theirs)
            array.fill(2)
        gate.open_soon()
        cukiln._core._TensorRtLayer.call_in_context(engines, [array], engines.synchronize)
        assert gate.is_open

    def test_another_dtype_is_refused(self):
        with pytest.raises(cukiln.ArgumentError, match="'x' is float16, but got float64"):
            _engine._as_input("x", "float16", np.zeros(3))
