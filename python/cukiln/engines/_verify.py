"""Runs a model on each installed engine, and compares the results with PyTorch's."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from cukiln._core import ArgumentError, SetupError, gpus
from cukiln._terminal import Piece, Styled, print_line, print_table
from cukiln.engines import _export
from cukiln.engines._packages import is_installed

if TYPE_CHECKING:
    from cukiln.engines._flat_model import FlatModel

_Run = Callable[[], Sequence[Any]]

# As shares of an output's largest magnitude. On a GPU, float32 is often multiplied as TF32.
_TOLERANCES = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-4, "float64": 1e-6}
_TF32_TOLERANCE = 5e-3
_MOST_RUNS, _ENOUGH_SECONDS = 9, 0.5


@dataclass(frozen=True)
class Result:
    engine: str
    status: Literal["agrees", "differs", "failed", "skipped"]
    error: float | None = None  # The largest absolute difference from PyTorch.
    seconds: float | None = None
    reason: str = ""


@dataclass(frozen=True)
class Report:
    """True if some engine ran, and all that were not skipped agree."""

    results: tuple[Result, ...]

    def __bool__(self) -> bool:
        return {result.status for result in self.results} - {"skipped"} == {"agrees"}


def verify(model: Any, args: Any, *, tolerance: float | None = None) -> Report:
    """Exports the model, runs it on each installed engine, and prints the errors and times.

    An output agrees if it is nowhere further from PyTorch's than `tolerance` times its largest
    magnitude. By default that suits the model's narrowest dtype.
    """
    if tolerance is not None and not (isinstance(tolerance, int | float) and tolerance >= 0):
        raise ArgumentError(f"tolerance must be a number that is not negative, not {tolerance!r}")
    reference = Reference(_export.flatten(model, args), tolerance)
    report = Report(reference.check_engines())
    reference.print_table(report.results)
    return report


class Reference:
    """What PyTorch gives for a model."""

    def __init__(self, model: FlatModel, tolerance: float | None = None) -> None:
        self._model = model
        self._tolerance = tolerance
        inputs = model.examples()
        self.outputs, self.seconds = self._run_in_torch(model)
        if not any(output.size for output in self.outputs):
            raise ArgumentError("the model's outputs are empty, so there is nothing to compare")
        tensors = [*inputs, *model.parameters()]
        self._is_on_gpu = any(tensor.is_cuda for tensor in tensors)
        self._dtypes = {str(x.dtype).removeprefix("torch.") for x in [*tensors, *self.outputs]}

    def check_engines(self) -> tuple[Result, ...]:
        inputs = [_to_numpy(tensor) for tensor in self._model.examples()]
        with TemporaryDirectory(prefix="cukiln-") as folder:
            path = Path(folder, "model.onnx")
            # Under autocast, the narrowest dtype is that of no input, parameter or output.
            self._dtypes |= _export.export_flat(self._model, path, dynamic_axes=None)
            return tuple(self._check(engine, path, inputs) for engine in _ENGINES)

    def check_model(self, name: str, other: FlatModel) -> Result:
        return self._judge(name, *self._run_in_torch(other), uses_gpu=False)

    def print_table(self, results: Sequence[Result]) -> None:
        name = f"PyTorch ({'CUDA' if self._is_on_gpu else 'CPU'})"
        rows: list[list[Piece]] = [[name, "reference", "", _time_text(self.seconds)]]
        for result in results:
            status: Piece = result.status
            if result.status != "skipped":
                status = Styled(result.status, "good" if result.status == "agrees" else "bad")
            error = "" if result.error is None else f"{result.error:.1e}"
            rows.append([result.engine, status, error, _time_text(result.seconds)])
        print_table(rows, header=["Engine", "Result", "Largest error", "Time"])
        for result in results:
            if result.reason:
                print_line(f"{result.engine} {result.status}: {result.reason}")

    def _run_in_torch(self, model: FlatModel) -> tuple[list[Any], float]:
        import torch

        def run(inputs: Sequence[Any]) -> Sequence[Any]:
            outputs: Sequence[Any] = model(*inputs)
            for device in {output.device for output in outputs if output.is_cuda}:
                torch.cuda.synchronize(device)
            return outputs

        with model.evaluating():
            outputs = [_to_numpy(output.clone()) for output in run(model.examples())]
            return outputs, _median_seconds(partial(run, model.examples()))

    def _check(self, engine: _Engine, path: Path, inputs: Sequence[Any]) -> Result:
        try:
            run = engine.load(path, inputs)
            outputs, seconds = run(), _median_seconds(run)
        except _Absent as absence:
            return Result(engine.name, "skipped", reason=str(absence))
        except Exception as error:  # Each engine has types of its own.
            return Result(engine.name, "failed", reason=str(error) or type(error).__name__)
        return self._judge(engine.name, outputs, seconds, engine.uses_gpu)

    def _judge(self, engine: str, outputs: Sequence[Any], seconds: float, uses_gpu: bool) -> Result:
        names = self._model.output_names()
        if len(outputs) != len(names):
            reason = f"there are {len(outputs)} outputs, but PyTorch has {len(names)}"
            return Result(engine, "differs", None, seconds, reason)
        tolerance = self._tolerance
        if tolerance is None:
            tolerance = max(_TOLERANCES.get(dtype, 0) for dtype in self._dtypes)
            if "float32" in self._dtypes and (uses_gpu or self._is_on_gpu):
                tolerance = max(tolerance, _TF32_TOLERANCE)
        errors, reasons = [], []
        for name, actual, expected in zip(names, outputs, self.outputs, strict=True):
            error, problem = _compare(actual, expected, tolerance)
            errors.append(error)
            if problem:
                reasons.append(f"{name} {problem}")
        largest = math.nan if any(map(math.isnan, errors)) else max(errors)
        return Result(
            engine, "differs" if reasons else "agrees", largest, seconds, "; ".join(reasons)
        )


def _compare(actual: Any, expected: Any, tolerance: float) -> tuple[float, str]:
    """The largest error, and what is wrong if anything is."""
    import numpy as np

    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return math.inf, (
            f"is {actual.dtype}{list(actual.shape)}, "
            f"but PyTorch's is {expected.dtype}{list(expected.shape)}"
        )
    if expected.dtype.kind in "biu":
        wrong = actual != expected
        pairs = zip(actual[wrong].tolist(), expected[wrong].tolist(), strict=True)
        error = float(max((abs(a - b) for a, b in pairs), default=0))
        return error, f"is off by {error:.0f}, and must be exact" if error else ""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    if np.isnan(expected).any():
        return math.nan, "has NaN in PyTorch"
    if np.isnan(actual).any():
        return math.nan, "has NaN"
    wrong = actual != expected  # Equal infinities are not subtracted.
    error = float(np.abs(actual[wrong] - expected[wrong]).max(initial=0))
    allowed = tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return (
        error,
        f"is off by {error:.1e}, where {allowed:.1e} is allowed" if error > allowed else "",
    )


def _to_numpy(tensor: Any) -> Any:
    import ml_dtypes  # ONNX depends on it.
    import torch

    tensor = tensor.detach().cpu()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())  # As the exporter writes it.
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()


def _median_seconds(run: _Run) -> float:
    times: list[float] = []
    while len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _time_text(seconds: float | None) -> str:
    return "" if seconds is None else f"{1000 * seconds:.3f} ms"


class _Absent(Exception):
    """The engine is not on this machine, which is no fault of the model or of cukiln."""


def _load_in_onnx_runtime(provider: str, path: Path, inputs: Sequence[Any]) -> _Run:
    if not is_installed("onnxruntime"):
        raise _Absent("it is not installed. Run: pip install onnxruntime")
    import onnxruntime

    from cukiln.engines import _onnxruntime

    if provider not in onnxruntime.get_available_providers():
        raise _Absent("this build has no CUDA provider. The package onnxruntime-gpu has.")
    if provider != "CPUExecutionProvider" and not gpus():
        raise _Absent("there is no GPU")
    session = _onnxruntime.ort_session(path, providers=[provider])
    # It falls back to the CPU with no more than a warning.
    if provider not in session.get_providers():
        raise SetupError(f"ONNX Runtime could not load its {provider}")
    return partial(_onnxruntime.run, session, inputs)


def _load_in_tensorrt(path: Path, inputs: Sequence[Any]) -> _Run:
    try:
        from cukiln.engines import tensorrt

        engine = tensorrt.build_engine(path, [inputs])
    except SetupError as error:
        if is_installed("tensorrt") and gpus():
            raise
        raise _Absent(error) from error
    return partial(engine, *inputs)


class _Engine(NamedTuple):
    name: str
    load: Callable[[Path, Sequence[Any]], _Run]
    uses_gpu: bool


_ENGINES = (
    _Engine("ONNX Runtime (CPU)", partial(_load_in_onnx_runtime, "CPUExecutionProvider"), False),
    _Engine("ONNX Runtime (CUDA)", partial(_load_in_onnx_runtime, "CUDAExecutionProvider"), True),
    _Engine("TensorRT", _load_in_tensorrt, True),
)
