"""Operators in PyTorch's graphs: opcheck, torch.compile, torch.export and torch.jit.trace."""

import math
from pathlib import Path

import numpy as np
import pytest

import cukiln
from cukiln.ops import add_scalar, gelu

torch = pytest.importorskip("torch")

import models  # noqa: E402
from torch._dynamo.testing import CompileCounterWithBackend  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch_operators import DEVICE, cube, plain_repeat, random, repeat, waves  # noqa: E402

from cukiln.engines import pytorch  # noqa: E402, F401
from cukiln.engines._torch import definitions  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit", "ignore:.*LeafSpec")
HAS_TORCHSCRIPT = hasattr(torch.jit, "trace")


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, backend=backend, fullgraph=True, **options)


def with_gradients(function, *inputs):
    y = function(*inputs)
    return y, torch.autograd.grad(y.square().sum(), inputs)


@pytest.mark.parametrize(
    ("op", "shapes", "reals"),
    [
        (cukiln.ops._BIAS_GELU["tanh"], [(3, 8), (8,)], []),
        (cukiln.ops._ADD_SCALAR, [(5,)], [1.5]),
        (models.taylor, [(4, 3), (3, 5)], []),
        (models.gate, [(2, 4, 3), (2, 4, 3)], []),
    ],
    ids=["gelu", "add_scalar", "taylor", "gate"],
)
def test_opcheck(op, shapes, reals):
    inputs = [random(*shape, requires_grad=True) for shape in shapes]
    # One of each kind of definition.
    text = op.serialize("float32") if op is models.gate else definitions.of(op).text
    results = torch.library.opcheck(torch.ops.cukiln.op.default, (text, inputs, [], reals))
    assert list(results.values()) == ["SUCCESS"] * 4


def test_one_graph_serves_every_shape():
    counter = CompileCounterWithBackend("aot_eager")
    ours = compiled(lambda a, b, bias: gelu(models.gate(a, b), bias), counter, dynamic=True)
    for batch, channels, length in [(2, 3, 5), (7, 4, 9)]:
        shapes = [(batch, 2 * channels, length)] * 2 + [(length,)]
        inputs = [random(*shape, requires_grad=True) for shape in shapes]
        expected = with_gradients(
            lambda a, b, bias: functional.gelu(models.plain_gate(a, b) + bias), *inputs
        )
        assert_close(with_gradients(ours, *inputs), expected)
    assert counter.frame_count == 1


def test_attributes_may_vary():
    counter = CompileCounterWithBackend("aot_eager")
    by_shape = compiled(lambda x: repeat(x, times=x.shape[0] + 1), counter, dynamic=True)
    for x in (random(2, 3), random(4, 5)):
        assert_close(by_shape(x), plain_repeat(x, len(x) + 1))
    assert counter.frame_count == 1

    given = compiled(lambda x, **attributes: repeat(x, **attributes))
    for times, gain, negate in [(1, 0.5, False), (2, 1.5, False), (3, 2.5, True), (3, 7, True)]:
        actual = given(x, times=times, gain=gain, negate=negate)
        assert_close(actual, plain_repeat(x, times, gain, negate))


def test_a_numpy_attribute_breaks_the_graph_and_says_so():
    def shift(x):
        return add_scalar(x, np.sqrt(4.0))

    x = random(3)
    with pytest.raises(torch._dynamo.exc.Unsupported, match="Python's own numbers"):
        compiled(shift)(x)
    assert_close(torch.compile(shift, backend="eager")(x), x + 2)


def test_symbolic_trace():
    traced = torch.fx.symbolic_trace(lambda x: repeat(waves(x)[1], times=2))
    for x in (random(3), random(2, 4, dtype=torch.float64)):
        assert_close(traced(x), plain_repeat(x.cos(), 2))


def test_extents_that_depend_on_data():
    x = random(9, 3)
    assert_close(
        compiled(lambda x: gelu(x[x[:, 0] > 0], x[0]))(x), functional.gelu(x[x[:, 0] > 0] + x[0])
    )


def test_operators_of_one_name_and_rules_are_kept_apart():
    class Layer(torch.nn.Module):
        def __init__(self, factor):
            super().__init__()
            self.op = cukiln.Op.elementwise("scale", f"{factor} * x")

        def forward(self, x):
            return self.op(x)

    x = random(4)
    for factor in (2, 3):
        assert_close(compiled(Layer(factor))(x), factor * x)


def test_handles_follow_the_rules_that_compilers_cache():
    def digest(output="T[n]", saved="x", source=""):
        rules = {"inputs": {saved: "T[n]", "grad_y": "T[n]"}, "outputs": {"grad_x": "T[n]"}}
        backward = cukiln.Op("g", "", **rules)
        op = cukiln.Op("f", source, inputs={"x": "T[n]"}, outputs={"y": output}, backward=backward)
        return definitions.of(op).text.rpartition(":")[2]

    assert digest() == digest(source="// Other code")
    assert len({digest(), digest(output="T[2 * n]"), digest(saved="y")}) == 3


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: cube(x.half()), "x must be float32 or float64, but is float16"),
        (lambda x: models.gate(x, x), "3 is not a multiple of 2"),
        (lambda x: repeat(x, times=0.5), "times"),
    ],
)
def test_mistakes_are_found_while_tracing(function, message):
    with pytest.raises(torch._dynamo.exc.TorchDynamoException, match=message):
        compiled(function, dynamic=True)(random(2, 3, 4))


def test_a_missing_backward_operator_only_matters_to_backward():
    x = random(3, requires_grad=True)
    y = compiled(lambda x: repeat(x, times=2))(x)
    assert_close(y, plain_repeat(x, 2))
    with pytest.raises(cukiln.ArgumentError, match="repeat: a gradient is needed"):
        y.sum().backward()


def test_compiled_autocast_transforms_and_unused_outputs():
    x = random(4, 3, requires_grad=True)
    with torch.autocast(x.device.type, torch.bfloat16):
        assert_close(compiled(lambda x: cube(x.bfloat16()))(x), x.bfloat16().float() ** 3)
    per_row = torch.vmap(torch.func.grad(lambda x: cube(x).sum()))
    assert_close(compiled(lambda x: per_row(x))(x.detach()), 3 * x**2)
    assert_close(with_gradients(compiled(lambda x: waves(x)[1]), x), with_gradients(torch.cos, x))


def test_inductor_makes_the_first_call_and_its_cache_holds_no_code(python, tmp_path):
    for factor, cache_hits in (2, 0), (3, 1):
        result = python(
            f"""
            import torch, cukiln
            from torch._dynamo.utils import counters

            scale = cukiln.Op.elementwise("scale", "{factor} * x", derivatives=dict(x="{factor}"))

            @torch.compile(fullgraph=True, dynamic=True)
            def ours(x):
                return scale(cukiln.ops.gelu(x))

            for shape in (3, 5), (4, 7):
                x = torch.randn(shape, device="{DEVICE}", requires_grad=True)
                results = [
                    (y, torch.autograd.grad(y, x, x.detach()))
                    for y in (ours(x), {factor} * torch.nn.functional.gelu(x))
                ]
                torch.testing.assert_close(*results)
            hits = counters["aot_autograd"]["autograd_cache_hit"]
            print(counters["stats"]["unique_graphs"], hits)""",
            TORCHINDUCTOR_CACHE_DIR=tmp_path,
            # Inductor would spend many seconds on preparing for kernels of its own.
            TORCHINDUCTOR_COMPILE_THREADS=1,
            TORCHINDUCTOR_VEC_ISA_OK=1,
        )
        assert result.stdout == f"1 {cache_hits}\n", result.stderr


class Mixture(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.linspace(-1, 1, 3))

    def forward(self, x):
        tiled = repeat(x.detach(), times=2, gain=0.1, negate=True)
        return cube(gelu(x, self.bias)), tiled, add_scalar(x.detach(), -math.inf)


def test_saved_programs_run_and_train_in_a_new_process(python, tmp_path):
    model, x = Mixture().to(DEVICE), random(4, 3)
    shapes = {"x": {0: torch.export.Dim("batch")}}
    for strict in (False, True):
        program = torch.export.export(model, (x,), dynamic_shapes=shapes, strict=strict)
        torch.export.save(program, tmp_path / f"{strict}.pt2")
    if HAS_TORCHSCRIPT:
        with torch.no_grad():
            torch.jit.trace(model, x).save(tmp_path / "traced.pt")

    result = python(f"""
        import os, torch, cukiln.engines.pytorch
        os.chdir({str(tmp_path)!r})
        models = [torch.export.load(f"{{strict}}.pt2").module() for strict in (False, True)]
        for model in [*models, torch.jit.load("traced.pt")] if {HAS_TORCHSCRIPT} else models:
            for batch in 2, 7, 9:  # TorchScript optimises after the first calls.
                x = torch.randn(batch, 3, device="{DEVICE}")
                y = torch.nn.functional.gelu(x + model.bias) ** 3
                expected = y, -0.1 * x.repeat_interleave(2, 1), x - torch.inf
                actual = model(x)
                torch.testing.assert_close(tuple(actual), expected)
                gradients = [torch.autograd.grad(z.sum(), model.bias) for z in (actual[0], y)]
                torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
            print("trained")""")
    assert result.stdout == "trained\n" * (2 + HAS_TORCHSCRIPT), result.stderr


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("torch_program_1.pt2", lambda path: torch.export.load(path).module()),
        pytest.param(
            "torch_trace_1.pt",
            lambda path: torch.jit.load(path),
            marks=pytest.mark.skipif(not HAS_TORCHSCRIPT, reason="this PyTorch has no TorchScript"),
        ),
    ],
    ids=["export", "trace"],
)
def test_programs_from_the_first_release(name, load):
    model = load(Path(__file__).parents[1] / "stored" / name)
    x = torch.randn(7, requires_grad=True)
    assert_close(with_gradients(model, x), with_gradients(lambda x: 0.5 * x + 3, x))


def test_export_keeps_symbols_and_survives_decomposition():
    class Tile(torch.nn.Module):
        def forward(self, x):
            return repeat(x, times=x.shape[0])

    shapes = {"x": {0: torch.export.Dim("rows"), 1: torch.export.Dim("columns")}}
    program = torch.export.export(Tile(), (random(2, 3),), dynamic_shapes=shapes)
    x = random(5, 4)
    assert_close(program.run_decompositions().module()(x), plain_repeat(x, 5))


@pytest.mark.gpu_only
def test_inductor_with_cuda_graphs(monkeypatch):
    from torch._dynamo.utils import counters
    from torch._inductor import config

    monkeypatch.setattr(config, "compile_threads", 1)
    monkeypatch.setattr(config.cpp, "vec_isa_ok", True)
    counters.clear()
    ours = compiled(lambda x, c: gelu(models.taylor(x, c)), "inductor", mode="reduce-overhead")
    for _ in range(4):  # It warms up, records, and then replays.
        torch.compiler.cudagraph_mark_step_begin()
        inputs = random(16, 3, requires_grad=True), random(3, 4, requires_grad=True)
        expected = with_gradients(lambda x, c: functional.gelu(models.plain_taylor(x, c)), *inputs)
        assert_close(with_gradients(ours, *inputs), expected, atol=1e-3, rtol=1e-4)
    assert counters["inductor"]["cudagraph_skips"] == 0
    assert torch._inductor.cudagraph_trees.get_container(0).tree_manager.roots


def test_an_exported_program_never_has_a_wrong_broadcast_extent():
    class Count(torch.nn.Module):
        def forward(self, a, b):
            return gelu(a, b) * 0 + gelu(a, b).shape[0]

    dynamic = [{0: torch.export.Dim.AUTO}] * 2
    program = torch.export.export(Count(), (random(4), random(4)), dynamic_shapes=dynamic).module()
    assert program(random(5), random(5)).tolist() == [5] * 5
    # As for PyTorch's own operators, what was traced as equal must be.
    with pytest.raises((AssertionError, RuntimeError)):
        program(random(1), random(5))
