"""What `export_onnx` writes, and what it leaves alone."""

import logging
from typing import NamedTuple

import numpy as np
import pytest

import cukiln
from cukiln.engines import export_onnx
from cukiln.ops import add_scalar, gelu

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxscript")
pytest.importorskip("onnxruntime")

from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch_operators import DEVICE, cube, plain_repeat, random, repeat, waves  # noqa: E402

from cukiln.engines import _onnx_file, ort_session  # noqa: E402


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(path, **inputs):
    feed = {name: tensor.cpu().numpy() for name, tensor in inputs.items()}
    return [torch.from_numpy(y).to(DEVICE) for y in ort_session(path).run(None, feed)]


def shapes(values):
    return {
        value.name: [axis.dim_param or axis.dim_value for axis in value.type.tensor_type.shape.dim]
        for value in values
    }


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.dropout, self.norm = nn.Linear(4, 80), nn.Dropout(), nn.BatchNorm1d(3)
        self.to(DEVICE)

    def forward(self, x):
        return repeat(self.norm(self.dropout(self.linear(x))), times=2, gain=0.1)

    def expected(self, x):
        return plain_repeat(self.norm(self.linear(x)), 2, 0.1)


def test_the_file_and_its_node(path, capfd, recwarn, caplog):
    model = Block()
    model.linear.eval()
    with caplog.at_level(logging.WARNING), torch.inference_mode():
        export_onnx(model, random(1, 3, 4), path)
    assert (capfd.readouterr(), list(recwarn), caplog.text) == (("", ""), [], "")
    assert [module.training for module in model.modules()] == [True, False, True, True]
    assert model.norm.num_batches_tracked == 0
    assert list(path.parent.iterdir()) == [path]

    onnx.checker.check_model(path, full_check=True)
    stored = onnx.load(path)
    assert {(opset.domain, opset.version) for opset in stored.opset_import} == {
        ("", 18),
        ("cukiln", 1),
    }
    assert shapes(stored.graph.input) == {"x": ["x_0", 3, 4]}
    assert shapes(stored.graph.output) == {"output": ["x_0", 3, 160]}
    assert "linear.bias" in [weight.name for weight in stored.graph.initializer]
    node = stored.graph.node[-1]
    assert (node.domain, node.op_type) == ("cukiln", "CukilnOp")
    assert {field.name: field.s.decode() for field in node.attribute} == {
        "definition": repeat.serialize("float32", backward=False),
        "attributes": "gain=0.1, times=2, negate=false",
        "plugin_namespace": "cukiln",
        "plugin_version": "1",
    }
    assert b"test_export_onnx" not in path.read_bytes()

    x = random(8, 3, 4)
    assert_close(run(path, x=x), [model.eval().expected(x)])


class Parts(NamedTuple):
    sign: torch.Tensor
    rest: object


def test_nested_arguments_and_results(path):
    def model(pair, scalar, unused, mul):
        sine, _, _, sign = waves(pair["a"] * pair["b"] * mul)
        shifted = add_scalar(sine, scalar)
        return {"mul": mul, "none": None, "parts": Parts(sign, [shifted, shifted])}

    one = random(2)  # The same tensor, for what must stay separate inputs.
    export_onnx(model, {"mul": one, "unused": one, "scalar": 2, "pair": {"a": one, "b": one}}, path)
    onnx.checker.check_model(path, full_check=True)
    graph = onnx.load(path).graph
    assert list(shapes(graph.input)) == ["mul", "unused", "pair_a", "pair_b"]
    assert list(shapes(graph.output)) == ["mul_", "parts_sign", "parts_rest_0", "parts_rest_1"]
    a, b, c = random(5), random(5), random(5)
    shifted = (a * b * c).sin() + 2
    expected = [c, (a * b * c).sign().long(), shifted, shifted]
    assert_close(run(path, pair_a=a, pair_b=b, mul=c, unused=one), expected)


def test_either_input_may_broadcast(path):
    # The keys are not the parameters' names, so they only name the graph's inputs.
    export_onnx(lambda a, b: gelu(a, b).flatten(), {"p": random(1, 1), "q": random(1, 1)}, path)
    for p, q in [(random(3, 1), random(1, 4)), (random(1, 5), random(2, 5))]:
        assert_close(run(path, p=p, q=q), [functional.gelu(p + q).flatten()])


def test_extents_of_one_stay_dynamic_only_where_that_is_right(path):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolve = nn.Conv1d(1, 2, 1, bias=False)
            self.register_buffer("calls", torch.zeros(1))

        def forward(self, x, mask, lone):
            self.calls += 1
            y = torch.cat([self.convolve(x), mask], dim=1)
            return y, torch.rand_like(y), -lone if lone.shape[1] == 1 else lone

    model, state = Model().to(DEVICE), torch.get_rng_state()
    ones = [torch.ones(shape, device=DEVICE) for shape in [(1, 1, 5), (1, 2, 5), (3, 1)]]
    export_onnx(model, ones, path)
    assert model.calls == 0
    assert torch.get_rng_state().equal(state)
    stored = shapes(onnx.load(path).graph.input)
    assert stored == {
        "x": ["x_0", 1, "x_2"],
        "mask": ["x_0", "mask_1", "x_2"],
        "lone": ["lone_0", 1],
    }
    x, mask, lone = random(4, 1, 7), random(4, 3, 7), random(2, 1)
    y, _, negated = run(path, x=x, mask=mask, lone=lone)
    assert_close([y, negated], [torch.cat([x * model.convolve.weight[:, 0], mask], 1), -lone])


def test_operators_in_branches(path):
    export_onnx(
        lambda x: torch.cond(x.sum() > 0, lambda: gelu(x), lambda: cube(x)), random(3), path
    )
    x = random(5).abs()
    assert_close(run(path, x=x) + run(path, x=-x), [functional.gelu(x), -(x**3)])


def test_dynamic_axes_name_and_restrict(path):
    def model(x, y):
        return repeat(x, times=2), cube(y)

    axes = {"x": {0: "batch", -1: "width"}, "y": [1]}
    export_onnx(model, (random(1, 2, 3), random(4, 5)), path, dynamic_axes=axes)
    graph = onnx.load(path).graph
    assert shapes(graph.input) == {"x": ["batch", 2, "width"], "y": [4, "y_1"]}
    assert shapes(graph.output) == {"output_0": ["batch", 2, "2*width"], "output_1": [4, "y_1"]}


def test_an_attribute_fixes_the_extents_that_it_is_made_of(path):
    def model(x):
        return repeat(x, times=x.shape[1] // 2, gain=x.shape[2] ** -0.5)

    export_onnx(model, random(2, 5, 4, 3), path)
    assert shapes(onnx.load(path).graph.input) == {"x": ["x_0", 5, 4, "x_3"]}
    x = random(3, 5, 4, 2)
    assert_close(run(path, x=x), [plain_repeat(x, 2, 0.5)])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("way", ["plain", "plain program", "program"])
def test_other_ways_in(way, path):
    model = block = Block().eval()
    example, options = (random(2, 3, 4),), {"dynamic_shapes": [{0: torch.export.Dim.DYNAMIC}]}
    if "program" in way:
        model, options = torch.export.export(model, example, **options), {}
    if "plain" in way:
        torch.onnx.export(model, example, path, dynamo=True, verbose=False, **options)
    else:
        export_onnx(model, example, path)
    x = random(5, 3, 4)
    assert_close(run(path, x=x), [block.expected(x)])


@pytest.mark.filterwarnings("ignore")
def test_the_torchscript_exporter_is_refused(path):
    with pytest.raises(cukiln.ArgumentError, match="or dynamo=True"):
        torch.onnx.export(Block(), (random(2, 3, 4),), path, dynamo=False)


def test_large_weights_go_beside_the_file(path, monkeypatch):
    monkeypatch.setattr(_onnx_file, "_MOST_WEIGHT_BYTES", 1000)
    model, x = Block().eval(), random(2, 3, 4)
    export_onnx(model, x, path, dynamic_axes={})
    assert {file.name for file in path.parent.iterdir()} == {"model.onnx", "model.onnx.data"}
    assert shapes(onnx.load(path).graph.input) == {"x": [2, 3, 4]}
    assert_close(run(path, x=x), [model.expected(x)])


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    def fill_the_disk(model, file, **options):
        file.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(_onnx_file.ir, "save", fill_the_disk)
    path.write_text("old")
    with pytest.raises(OSError, match="No space"):
        export_onnx(cube, random(2), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("model", "args", "axes", "message"),
    [
        (lambda x: cube(x.half()), None, None, "x must be float32 or float64"),
        (lambda x: (x, object()), None, None, "output_1 is of type object"),
        (lambda x: None, None, None, "returned no tensor"),
        (lambda x: x.view(2, 3), None, {"x": [0]}, "axis 0 of x, but the model fixes it at 6"),
        (lambda x: x, None, {"y": [0]}, r"names 'y', but the inputs are \['x'\]"),
        (lambda x: x, None, {"x": [1]}, "no axis 1"),
        (lambda x: x, None, {"x": 0}, "a dict or a list for x"),
        (lambda x: x, None, True, "must be a dict"),
        (lambda x: x, (np.ones(3),), None, "x is of type ndarray, not a tensor"),
        (lambda x: x, (1,), None, "holds no tensor"),
        (lambda x: x, "text", None, "a tensor, a tuple or a dict"),
        (lambda x, y: x, None, None, "missing a required argument: 'y'"),
        (lambda x, y: x, {"x": torch.ones(1), "y": 1, "z": 2}, None, "unexpected keyword.*'z'"),
        ("model.pt", None, None, "must be a torch.nn.Module or a function"),
    ],
)
def test_mistakes(model, args, axes, message, path):
    path.write_text("old")
    with pytest.raises(cukiln.ArgumentError, match=message):
        export_onnx(model, args or random(6), path, dynamic_axes=axes)
    assert path.read_text() == "old"


def test_bad_paths(tmp_path):
    with pytest.raises(FileNotFoundError, match="its folder does not exist"):
        export_onnx(cube, random(2), tmp_path / "absent" / "model.onnx")
    with pytest.raises(IsADirectoryError):
        export_onnx(cube, random(2), tmp_path)


@pytest.mark.gpu_only
def test_a_model_on_the_cpu_exports_beside_a_gpu(path):
    model, x = Block().eval().cpu(), torch.randn(2, 3, 4)
    export_onnx(model, x, path)
    assert_close(run(path, x=x), [model.expected(x)], check_device=False)


@pytest.mark.parametrize("wrap", [lambda block: block.forward, lambda block: lambda x: block(x)])
def test_a_function_of_a_module_is_exported_in_evaluation_mode(path, wrap):
    block, x = Block(), random(2, 3, 4)
    export_onnx(wrap(block), {"x": x}, path)
    assert block.training
    assert_close(run(path, x=x)[0], block.eval()(x))


def test_a_float16_node_between_others(path):
    x = random(5, 8).half()
    export_onnx(lambda x: gelu(x.sin(), x[0].cos()).cos(), x, path)
    expected = functional.gelu(x.sin() + x[0].cos()).cos()
    assert_close(run(path, x=x)[0], expected, atol=4e-3, rtol=0)
