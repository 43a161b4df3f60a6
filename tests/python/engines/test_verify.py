"""`verify` and `cukiln verify` tell agreement from everything else."""

import math
import re

import numpy as np
import pytest

import cukiln
from cukiln.cli import main
from cukiln.engines import _verify, verify

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")
pytest.importorskip("onnxruntime")

from torch_operators import cube, random  # noqa: E402

CPU_PROVIDER = "ONNX Runtime (CPU)"


@pytest.fixture
def stand_ins(monkeypatch):
    """Replaces the engines with functions of the inputs, to see how their results are judged."""

    def use(**functions):
        engines = [
            _verify._Engine(name, lambda _, inputs, f=function: lambda: f(*inputs), False)
            for name, function in functions.items()
        ]
        monkeypatch.setattr(_verify, "_ENGINES", engines)
        monkeypatch.setattr(_verify._export, "export_flat", lambda *_, **__: set())

    return use


def absent(*inputs):
    raise _verify._Absent("it is not here")


def statuses(report):
    return {result.engine: result.status for result in report.results}


def test_agreement(capsys):
    def model(x, bias):
        return {"y": cukiln.ops.gelu(x.mul_(2), bias), "largest": x.argmax(1)}

    x, bias = random(3, 8), random(8)
    before = x.clone()
    report = verify(model, (x, bias))
    assert report
    assert x.equal(before)
    first, *others = report.results
    assert (first.engine, first.status) == (CPU_PROVIDER, "agrees")
    assert first.error < 1e-5
    assert first.seconds > 0
    printed = capsys.readouterr().out
    assert re.search(r"PyTorch \(\w+\) +reference +[\d.]+ ms", printed)
    assert re.search(r"ONNX Runtime \(CPU\) +agrees +\d\.\de[-+]\d\d +[\d.]+ ms", printed)
    assert [result.engine for result in others] == ["ONNX Runtime (CUDA)", "TensorRT"]
    for result in others:
        assert result.status == "agrees" or f"{result.engine} skipped: {result.reason}" in printed
        assert result.status == "agrees" or result.reason


def test_a_model_that_exports_differently_is_caught(capsys):
    report = verify(lambda x: cube(x) + (0.25 if torch.compiler.is_exporting() else 0), random(9))
    assert not report
    assert report.results[0].error == pytest.approx(0.25, abs=1e-4)
    assert f"{CPU_PROVIDER} differs: output is off by 2.5e-01" in capsys.readouterr().out


def test_bfloat16():
    report = verify(lambda x: cukiln.ops.add_scalar(x, 0.3), random(40, dtype=torch.bfloat16))
    assert (report.results[0].status, report.results[0].error) == ("agrees", 0)


def test_judging(stand_ins, capsys):
    def crash(x):
        raise RuntimeError("no such kernel")

    stand_ins(
        same=lambda x: [x],
        near=lambda x: [x * np.float32(1.00001)],
        zeros=lambda x: [np.where(np.isinf(x), x, 0)],
        nan=lambda x: [np.where(x < 0, np.nan, x)],
        finite=lambda x: [x.clip(max=1)],
        shape=lambda x: [x[None]],
        dtype=lambda x: [x.astype("d")],
        count=lambda x: [],
        crash=crash,
        absent=absent,
    )
    report = verify(lambda x: x, torch.tensor([-1e-9, 2e-9, math.inf]))
    assert not report
    assert statuses(report) == {
        **dict.fromkeys(["same", "near"], "agrees"),
        **dict.fromkeys(["zeros", "nan", "finite", "shape", "dtype", "count"], "differs"),
        "crash": "failed",
        "absent": "skipped",
    }
    printed = capsys.readouterr().out
    assert "crash failed: no such kernel" in printed
    assert "absent skipped: it is not here" in printed


def test_nothing_passes_vacuously(stand_ins):
    x = torch.ones(2)
    stand_ins(same=lambda x: [x], absent=absent)
    assert verify(lambda x: x, x)
    assert not verify(lambda x: x, x * math.nan)
    with pytest.raises(cukiln.ArgumentError, match="nothing to compare"):
        verify(lambda x: x, x[:0])
    stand_ins(absent=absent)
    assert not verify(lambda x: x, x)


def test_tolerance(stand_ins):
    stand_ins(off=lambda x: [x + x.dtype.type(1)])
    x = torch.tensor([500.0])
    assert not verify(lambda x: x, x)
    assert verify(lambda x: x, x, tolerance=0.01)
    assert verify(lambda x: x, x.half())
    assert not verify(lambda x: x, torch.tensor([2**60]), tolerance=0.01)
    with pytest.raises(cukiln.ArgumentError, match="tolerance"):
        verify(lambda x: x, x, tolerance=math.nan)


def test_command(capsys):
    assert main(["verify"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"PyTorch's own operations +agrees", printed)
    assert re.search(r"ONNX Runtime \(CPU\) +agrees", printed)
    assert printed.endswith("PASS\n")


def test_command_fails_if_every_engine_shares_a_wrong_kernel(monkeypatch, capsys):
    monkeypatch.setattr(cukiln.ops, "gelu", lambda x, *_, **__: cukiln.ops.add_scalar(x, 0))
    assert main(["verify"]) == 1
    printed = capsys.readouterr().out
    assert re.search(r"PyTorch's own operations +differs", printed)
    assert re.search(r"ONNX Runtime \(CPU\) +agrees", printed)
    assert printed.endswith("FAIL\n")


def test_command_fails_with_no_engine(stand_ins, capsys):
    stand_ins(absent=absent)
    assert main(["verify"]) == 1
    assert "no engine is installed" in capsys.readouterr().err


def test_the_tolerance_follows_dtypes_inside_the_model():
    weight = random(64, 64)

    def model(x):
        return (x.half() @ weight.half() @ weight.half()).float()

    assert verify(model, random(4, 64))
