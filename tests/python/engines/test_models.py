"""Three models go from PyTorch through ONNX to ONNX Runtime, and agree with plain PyTorch."""

import runpy
from pathlib import Path

import pytest

from cukiln.engines import export_onnx

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxscript")
pytest.importorskip("onnxruntime")

import models  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch_operators import DEVICE, random  # noqa: E402

from cukiln.engines import ort_session  # noqa: E402

CLOSE = {"atol": 2e-5, "rtol": 1e-4, "check_device": False}
EXAMPLE = Path(__file__).parents[3] / "examples/custom_operator.py"


@pytest.fixture(autouse=True)
def _whole_float32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)


def points(count):
    return {"x": random(count, 3)}


def sentences(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64, device=DEVICE)
    mask[1:, length // 2 :] = 0
    return {"input_ids": torch.randint_like(mask, 200), "attention_mask": mask}


def speech(batch, frames):
    return {"mel": random(batch, 80, frames), "audio": random(batch, 4, 4 * frames)}


def outputs_of(model, inputs):
    result = model(**inputs)
    return {"output": result} if torch.is_tensor(result) else dict(result)


def gradients_of(model, inputs):
    loss = sum(output.sin().mean() for output in outputs_of(model, inputs).values())
    return torch.autograd.grad(loss, list(model.parameters()))


@pytest.mark.parametrize(
    ("make", "make_inputs", "sizes", "nodes"),
    [
        (models.TaylorNetwork, points, [(1,), (50,)], 2),
        (models.bert, sentences, [(1, 12), (3, 31)], 2),
        (models.WaveGlowStack, speech, [(1, 96), (2, 41)], 3),
    ],
    ids=["taylor", "bert", "waveglow"],
)
def test_model(make, make_inputs, sizes, nodes, tmp_path):
    if make is models.bert:
        pytest.importorskip("transformers")
    ours, plain = make().to(DEVICE).eval(), make(is_plain=True).to(DEVICE).eval()
    plain.load_state_dict(ours.state_dict())
    path = tmp_path / "model.onnx"
    export_onnx(ours, make_inputs(*sizes[0]), path)

    onnx.checker.check_model(path, full_check=True)
    kinds = [node.op_type for node in onnx.load(path).graph.node]
    assert kinds.count("CukilnOp") == nodes
    assert not {"Erf", "Gelu", "Sigmoid", "Pow"} & set(kinds)

    session = ort_session(path)
    for size in sizes:
        inputs = make_inputs(*size)
        expected = outputs_of(plain, inputs)
        assert_close(outputs_of(ours, inputs), expected, **CLOSE)
        feed = {name: tensor.cpu().numpy() for name, tensor in inputs.items()}
        actual = [torch.from_numpy(array) for array in session.run(list(expected), feed)]
        assert_close(actual, list(expected.values()), **CLOSE)
    assert_close(gradients_of(ours, inputs), gradients_of(plain, inputs), **CLOSE)


def test_example(tmp_path, monkeypatch, capsys):
    assert len(EXAMPLE.read_text().splitlines()) < 30
    monkeypatch.chdir(tmp_path)
    model = runpy.run_path(str(EXAMPLE))["model"]
    assert "agrees" in capsys.readouterr().out

    x = torch.randn(3, 16)
    first, second = model.up(x).chunk(2, dim=1)
    (y,) = ort_session("feed_forward.onnx").run(None, {"x": x.numpy()})
    assert_close(torch.from_numpy(y), model.down(torch.nn.functional.silu(first) * second))
