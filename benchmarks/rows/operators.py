"""The ready-made GELU on PyTorch's tensors, beside PyTorch's own and a plain copy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import cukiln
import libraries
from harness import Row, Sampler, Target, race, seconds_for
from rows import launch
from workload import COUNT

ROUNDS = 41
SHAPE = (2**15, 2**12)
"""2**27 elements, with a bias for each column."""


@dataclass(frozen=True)
class Work:
    dtype: str
    has_bias: bool = False
    approximate: str = "none"
    calls: int = 1
    """For each wait. With several, the host's time hides behind the kernels, as in a model."""


WORK = {
    "gelu": Work("float32"),
    "gelu-burst": Work("float32", calls=10),
    "gelu-bfloat16": Work("bfloat16"),
    "gelu-tanh-bfloat16": Work("bfloat16", approximate="tanh"),
    "bias-gelu-bfloat16": Work("bfloat16", has_bias=True),
}

_Gelu = Callable[..., Any]


def _eager() -> _Gelu:
    gelu = libraries.import_peer("torch").nn.functional.gelu
    return lambda x, bias, form: gelu(x if bias is None else x + bias, approximate=form)


def _compiled() -> _Gelu:
    torch = libraries.import_peer("torch")
    torch.compiler.reset()
    compiled: _Gelu = torch.compile(_eager(), dynamic=False)
    return compiled


@cache
def _inputs(work: Work, shape: tuple[int, ...]) -> tuple[Any, Any, Any]:
    torch = libraries.import_peer("torch")
    normal = partial(torch.randn, dtype=getattr(torch, work.dtype), device="cuda")
    return normal(shape), normal(shape[-1]) if work.has_bias else None, work.approximate


def _checked(work: Work, shape: tuple[int, ...], make: Callable[[], _Gelu]) -> Callable[[], Any]:
    torch = libraries.import_peer("torch")
    x, bias, form = _inputs(work, shape)
    call = partial(make(), x, bias, form)
    exact = _eager()(x.double(), None if bias is None else bias.double(), form)
    error = 4 * torch.finfo(x.dtype).eps
    if not torch.allclose(call().double(), exact, rtol=error, atol=error):
        raise RuntimeError("the result differs from PyTorch's in float64")
    return call


def _copy(work: Work) -> Callable[[], Any]:
    x = _inputs(work, SHAPE)[0]
    return partial(x.clone().copy_, x)


def _until_done(prepare: Callable[[], Callable[[], Any]], calls: int) -> Sampler:
    call = prepare()

    def work() -> object:
        for _ in range(calls):
            result = call()
        cukiln.synchronize()
        return result

    work()
    return lambda: seconds_for(work) / calls


GELUS: dict[str, Callable[[], _Gelu]] = {
    "cukiln": lambda: cukiln.ops.gelu,
    "torch": _eager,
    "torch.compile": _compiled,
}


def measure(name: str) -> Row:
    work = WORK[name]
    calls = {who: partial(_checked, work, SHAPE, make) for who, make in GELUS.items()}
    calls["device copy"] = partial(_copy, work)
    contenders = {who: partial(_until_done, call, work.calls) for who, call in calls.items()}
    results = race(contenders, ROUNDS)
    _inputs.cache_clear()

    copy, peer = results.median("device copy"), results.best("torch", "torch.compile")
    targets = [Target("cukiln", "level with the best peer, to 1%", peer and 1.01 * peer)]
    if work.has_bias:
        targets.append(Target("cukiln", "90% of the copy's rate", copy and copy / 0.9))
    title = f"{name}, {SHAPE[0]} x {SHAPE[1]} {work.dtype} ({ROUNDS} waits)"
    return Row(title, "us", results, reference=copy, targets=targets)


def _small(make: Callable[[], _Gelu]) -> Sampler:
    call, calls = _checked(WORK["gelu"], (COUNT,), make), launch.ARRAY_SETS * launch.LAPS

    def burst() -> None:
        for _ in range(calls):
            call()

    return launch.warm_sampler(burst)


def measure_small() -> Row:
    results = race({who: partial(_small, make) for who, make in GELUS.items()}, launch.ROUNDS)
    title = f"Host time for GELU of {COUNT} float32 ({launch.ROUNDS} bursts)"
    return Row(title, "us", results, reference=results.median("torch"))
