"""Operators on tensors in eager mode: results, gradients, and PyTorch's modes and transforms."""

import copy
import gc
import io
import weakref

import numpy as np
import pytest

import cukiln
from cukiln.ops import add_scalar, gelu
from operator_cases import make_vector_copy

torch = pytest.importorskip("torch")

import models  # noqa: E402
from torch.autograd import forward_ad, gradcheck, gradgradcheck  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch_operators import DEVICE, cube, plain_repeat, random, repeat, waves  # noqa: E402


def doubles(*shape):
    return random(*shape, dtype=torch.float64, requires_grad=True)


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.seen.append(function)
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_bias_gelu_and_its_gradients(dtype):
    x, bias = (random(*shape, dtype=dtype, requires_grad=True) for shape in [(3, 5, 40), (40,)])
    upstream = random(3, 5, 40, dtype=dtype)
    y = gelu(x, bias, approximate="tanh")
    expected = functional.gelu(x.double() + bias.double(), approximate="tanh")
    assert_close(y, expected.to(dtype))
    assert_close(
        torch.autograd.grad(y, (x, bias), upstream),
        torch.autograd.grad(expected, (x, bias), upstream.double()),
        atol=8 * torch.finfo(dtype).eps + 1e-5,
        rtol=2 * torch.finfo(dtype).eps + 1e-5,
    )


@pytest.mark.parametrize("requires_grad", [False, True])
def test_views_scalars_and_empty_tensors(requires_grad):
    x = random(6, 8, requires_grad=requires_grad)
    negated = torch.complex(x, x).conj().imag
    for view in (x.T, x[1:, ::3], x[0].expand(4, 8), x[2, 3], x[:0], negated):
        assert_close(gelu(view), functional.gelu(view))
        assert_close(cube(view), view**3)


def test_cpu_tensors_run_on_the_cpu_device():
    x = torch.linspace(-3, 3, 50)
    assert_close(gelu(x), functional.gelu(x))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_attributes(requires_grad):
    x = random(2, 3, requires_grad=requires_grad)
    assert_close(repeat(x, times=2), plain_repeat(x, 2))
    assert_close(repeat(x, negate=True, times=3, gain=4), plain_repeat(x, 3, 4, True))


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: repeat(x), "times"),
        (lambda x: repeat(x, times=1.5), "times"),
        (lambda x: repeat(x, times=1, gian=2.0), "gian"),
        (lambda x: repeat(x, 2), "given by name"),
        (lambda x: cube(x.half()), "x must be float32 or float64, but is float16"),
        (lambda x: gelu(x, x.double()), "bias must be float32"),
        (lambda x: gelu(x, x[:, :2]), r"\(2, 3\).*\(2, 2\)"),
        (lambda x: gelu(x, np.ones(3, "f")), "bias is of type ndarray, but another input is a"),
        (lambda x: gelu(np.ones(3, "f"), x), "x is of type ndarray, but another input is a"),
        (lambda x: gelu(x.to_sparse()), "x must be dense"),
        (lambda x: gelu(x, x.to("meta")), "bias is on meta"),
    ],
)
def test_mistakes(call, message, requires_grad):
    with pytest.raises(cukiln.ArgumentError, match=message) as raised:
        call(random(2, 3, requires_grad=requires_grad))
    assert raised.value.__context__ is None


def test_numpy_arrays_still_work_beside_torch():
    x = random(5)
    assert_close(torch.from_numpy(gelu(x.cpu().numpy())), gelu(x).cpu())


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (gelu, [(2, 5)]),
        (lambda x, bias: gelu(x, bias, approximate="tanh"), [(2, 1, 3), (4, 1)]),
        (lambda x: add_scalar(x, 1.5), [(4,)]),
        (models.taylor, [(4, 3), (3, 5)]),
        (models.gate, [(2, 4, 3), (2, 4, 3)]),
        (lambda x: waves(x)[:2], [(5,)]),
    ],
    ids=["gelu", "bias_gelu", "add_scalar", "taylor", "gate", "waves"],
)
def test_gradcheck(function, shapes):
    assert gradcheck(function, [doubles(*shape) for shape in shapes], nondet_tol=1e-12)


def test_gradgradcheck():
    assert gradgradcheck(cube, doubles(2, 3))


def test_gradients_that_are_views_or_have_no_memory():
    x = doubles(3, 4)
    zeros = torch._efficientzerotensor((3, 4), dtype=x.dtype, device=DEVICE)
    for upstream in (doubles(4, 3).T, doubles().expand(3, 4), zeros):
        assert_close(torch.autograd.grad(cube(x), x, upstream)[0], 3 * x**2 * upstream.clone())
    assert_close(gelu(zeros), torch.zeros_like(x))
    assert_close(cube(zeros[1:]), torch.zeros_like(x[1:]))


def test_unused_and_integer_outputs():
    x = doubles(5)
    _, cosine, _, sign = waves(x)
    assert_close(torch.autograd.grad(cosine.sum(), x)[0], -x.sin())
    assert_close(sign, x.sign().long())


def test_only_what_the_backward_operator_names_is_saved():
    x, saved = doubles(4), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        add_scalar(x, 1.0)
        assert saved == []
        cube(x)
    assert [tensor.data_ptr() for tensor in saved] == [x.data_ptr()]


def test_a_saved_output_is_watched_and_makes_no_cycle():
    exp = cukiln.Op.elementwise("exponential", "exp(x)", derivatives={"x": "result"})
    x = random(4, requires_grad=True)
    y = exp(x)
    assert_close(torch.autograd.grad(y.sum(), x, retain_graph=True)[0], x.exp())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.mul_(2).sum().backward()
    gc.disable()
    try:
        reference = weakref.ref(exp(x))
        assert reference() is None
    finally:
        gc.enable()


def test_no_gradient_is_dropped_silently():
    x, gain = doubles(3), doubles(3)
    scale = cukiln.Op.elementwise("scale", "x * by", inputs=["x", "by"], derivatives={"x": "by"})
    (slope,) = torch.autograd.grad(gelu(x).sum(), x, create_graph=True)
    for result, message in [
        (repeat(x, times=2), "repeat: a gradient is needed, but the operator has no backward"),
        (scale(x, gain), r"scale: by requires a gradient.*by.detach\(\)"),
        (waves(x)[2], "waves: a gradient reached twice"),
        (slope, "gelu_backward: a gradient is needed"),
    ]:
        with pytest.raises(cukiln.ArgumentError, match=message):
            result.sum().backward()
    assert_close(torch.autograd.grad(scale(x, gain.detach()).sum(), x)[0], gain)


@pytest.mark.filterwarnings("ignore:`torch.jit.script`")
def test_forward_mode_is_refused():
    x = random(3)
    with forward_ad.dual_level(), torch.no_grad():
        assert_close(gelu(x), functional.gelu(x))
        with pytest.raises(cukiln.ArgumentError, match="gelu: operators have no forward-mode"):
            gelu(forward_ad.make_dual(x, x))
    with pytest.raises(cukiln.ArgumentError, match="no forward-mode"):
        torch.func.jvp(gelu, (x,), (x,))
    with pytest.raises(cukiln.ArgumentError, match="no forward-mode"):
        torch.func.hessian(lambda x: cube(x).sum())(x)


def test_torch_func():
    x = random(4, 3, dtype=torch.float64)
    grad, jacrev = torch.func.grad, torch.func.jacrev
    assert_close(torch.vmap(grad(lambda x: cube(x).sum()))(x), 3 * x**2)
    assert_close(grad(grad(cube))(x[0, 0]), 6 * x[0, 0])
    assert_close(jacrev(gelu)(x), jacrev(functional.gelu)(x))
    assert_close(torch.func.functionalize(cube)(x), x**3)
    assert_close(
        torch.func.functionalize(lambda x: cube(x.clone().add_(1)[1:]))(x), (x[1:] + 1) ** 3
    )
    assert_close(grad(lambda y: (cube(x) * y).sum())(x), x**3)
    with pytest.raises(cukiln.ArgumentError, match="no backward operator"):
        jacrev(lambda x: repeat(x, times=2))(x)


def test_vmap():
    x, biases, coefficients = random(2, 5, 3), random(3, 4), random(4, 3, 6)
    assert_close(
        torch.vmap(gelu, (None, 1))(x, biases), functional.gelu(x + biases.T[:, None, None])
    )
    assert_close(
        torch.vmap(models.taylor, (None, 0))(x, coefficients),
        torch.stack([models.plain_taylor(x, own) for own in coefficients]),
    )
    assert torch.vmap(lambda x: repeat(x, times=2))(x[:0]).shape == (0, 5, 6)


def test_autocast():
    x, weight, bias = random(4, 8), random(8, 8), random(8, requires_grad=True)
    only_narrow = cukiln.Op.elementwise("twice", "2 * x", dtypes=["bfloat16"])
    with torch.autocast(x.device.type, torch.bfloat16):
        narrow = x @ weight
        assert_close(gelu(narrow, narrow, "tanh"), functional.gelu(2 * narrow, approximate="tanh"))
        assert_close(cube(narrow), narrow.float() ** 3)
        assert_close(only_narrow(x), 2 * x.bfloat16())
        y, expected = gelu(narrow, bias), functional.gelu(narrow + bias)
    assert_close(y, expected)
    assert_close(torch.autograd.grad(y.sum(), bias), torch.autograd.grad(expected.sum(), bias))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_modes_without_gradients(mode):
    x = random(5, requires_grad=True)
    with mode():
        y = gelu(x)
        with Calls():
            watched = gelu(y)
    assert not y.requires_grad
    assert y.is_inference() == (mode is torch.inference_mode)
    assert_close(watched, functional.gelu(functional.gelu(x)))


def test_meta_tensors_compile_nothing():
    broken = cukiln.Op(
        "pool",
        "not C++",
        inputs={"x": "float32[..., n]"},
        outputs={"y": "int32[..., ceil_div(n, 3), max(min(n % 4, 2), 1) + x.size - 1]"},
    )
    y = broken(torch.empty(2, 7, device="meta"))
    assert (y.shape, y.dtype, y.is_meta) == ((2, 3, 15), torch.int32, True)
    with pytest.raises(cukiln.ArgumentError, match="5 is not a multiple of 2"):
        models.gate(*[torch.empty(1, 5, 3, device="meta")] * 2)


def test_observers_see_the_operator():
    x = random(4)
    with Calls() as calls:
        gelu(x)
    assert calls.seen == [torch.ops.cukiln.op.default]

    class Functions(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            calls.seen.append(function)
            return function(*args, **kwargs or {})

    calls.seen.clear()
    with Functions():
        gelu(x)
    assert torch.ops.cukiln.op.default in calls.seen

    with torch.autograd.profiler.profile() as profile:
        gelu(x)
    assert "cukiln::op" in [event.name for event in profile.function_events]

    class Subclass(torch.Tensor):
        pass

    assert type(gelu(x.as_subclass(Subclass))) is Subclass


def test_an_unobserved_call_skips_the_dispatcher(monkeypatch):
    from cukiln.engines._torch import calls

    monkeypatch.setattr(calls, "OPERATOR", None)
    x = torch.nn.Parameter(random(4))
    with torch.no_grad():
        assert_close(gelu(x), functional.gelu(x))
    assert_close(gelu(x.detach()), functional.gelu(x))


def test_models_copy_and_pickle():
    model, x = models.TaylorNetwork().to(DEVICE), random(4, 3, requires_grad=True)
    file = io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    for twin in (copy.deepcopy(model), torch.load(file, weights_only=False)):
        assert_close(twin(x), model(x))
        assert_close(torch.autograd.grad(twin(x).sum(), x), torch.autograd.grad(model(x).sum(), x))


def test_an_operator_lives_as_long_as_its_graph_and_no_longer():
    from cukiln.engines._torch import definitions

    x = random(3, requires_grad=True)
    op = cukiln.Op.elementwise("square", "x * x", derivatives={"x": "2 * x"})
    y = op(x)
    references = [weakref.ref(op), weakref.ref(definitions.of(op).backward)]
    handle = definitions.of(op).text
    del op
    assert_close(torch.autograd.grad(y.sum(), x)[0], 2 * x)
    del y
    gc.collect()
    assert [reference() for reference in references] == [None, None]
    with pytest.raises(cukiln.ArgumentError, match="the operator square no longer exists"):
        torch.ops.cukiln.op(handle, [x], [], [])


def test_direct_calls_are_checked():
    import cukiln.engines.pytorch

    x, text = random(3), repeat.serialize("float32")
    assert_close(torch.ops.cukiln.op(text, [x], [2, 1], [0.5])[0], plain_repeat(x, 2, 0.5, True))
    with pytest.raises(cukiln.ArgumentError, match="expected integers for"):
        torch.ops.cukiln.op(text, [x], [2], [0.5])
    with pytest.raises(cukiln.ArgumentError):
        torch.ops.cukiln.op(text[:200], [x], [2, 1], [0.5])


@pytest.mark.gpu_only
def test_tensors_on_two_devices():
    with pytest.raises(cukiln.ArgumentError, match="bias is on cpu"):
        gelu(random(3), torch.ones(3))


@pytest.mark.gpu_only
@pytest.mark.parametrize("requires_grad", [False, True])
def test_the_current_stream_is_used(requires_grad):
    x = torch.zeros(1000, device=DEVICE, requires_grad=requires_grad)
    expected = functional.gelu(torch.full_like(x, 2))
    gelu(x)
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    # PyTorch's side streams never wait for the default one, nor it for them.
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        gelu(x)  # The stream's first allocation may wait for the device.
        torch.cuda._sleep(500_000_000)
        x.detach().fill_(2)
        y = gelu(x)
        assert not stream.query()
    stream.synchronize()
    assert_close(y, expected)


@pytest.mark.gpu_only
@pytest.mark.parametrize("requires_grad", [False, True])
def test_nothing_is_copied(requires_grad):
    x = random(1 << 18, requires_grad=requires_grad)
    cube(x)
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    y = cube(x)
    assert torch.cuda.max_memory_allocated() - before == y.nbytes


@pytest.mark.gpu_only
def test_cuda_graph_of_a_training_step():
    x, coefficients = random(64, 3, requires_grad=True), random(3, 5, requires_grad=True)

    def step(taylor, gelu):
        y = gelu(taylor(x, coefficients))
        return y.detach(), *torch.autograd.grad(y.sum(), (x, coefficients))

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        step(models.taylor, gelu)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        results = step(models.taylor, gelu)
        direct = gelu(x.detach())
    for _ in range(2):
        x.detach().normal_()
        graph.replay()
        assert_close(results, step(models.plain_taylor, functional.gelu), atol=1e-4, rtol=1e-4)
        assert_close(direct, functional.gelu(x.detach()))


def test_a_slice_is_aligned_for_the_kernels_pointer():
    x = random(9)[1:]
    assert_close(make_vector_copy()(x), x)
