"""Traces a model so that its axes stay dynamic, even those of extent 0 or 1 in the example.

`torch.export` makes such an axis static. The ONNX exporter's own way around that can assume the
extent to be 1 and still call it dynamic. So here the axis is widened to 2, and the program is kept
only if it gives the model's results on the true example.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from typing import Any

import torch
from torch.onnx._internal.exporter._flags import set_onnx_exporting_flag

from cukiln.engines._flat_model import FlatModel
from cukiln.engines._torch import onnx_state

_Axis = tuple[int, int]  # An input's position, and an axis of it.

# Each attempt is a whole trace, so larger groups are widened together or not at all.
_LARGEST_GROUP_TO_SPLIT = 4


@set_onnx_exporting_flag  # type: ignore[untyped-decorator]
def capture(model: FlatModel, chosen: Sequence[Iterable[int]]) -> torch.export.ExportedProgram:
    token = onnx_state.is_capturing.set(True)
    try:
        return _Search(model, chosen).best_program()
    finally:
        onnx_state.is_capturing.reset(token)


class _Search:
    def __init__(self, model: FlatModel, chosen: Sequence[Iterable[int]]) -> None:
        self._model = model
        self._examples = model.examples()
        self._dynamic = {(index, axis) for index, axes in enumerate(chosen) for axis in axes}
        self._narrow = {(i, axis) for i, axis in self._dynamic if self._examples[i].shape[axis] < 2}
        self._expected = self._run(model) if self._narrow else ()
        self._widened: set[_Axis] = set()
        self._program: Any = None
        self._tried: list[set[_Axis]] = []

    def best_program(self) -> torch.export.ExportedProgram:
        if self._narrow and self._widen(self._narrow):
            return self._program
        self._program = self._trace(set())
        # Inputs usually share an axis at the same position, such as the batch at 0.
        for position in sorted({axis for _, axis in self._narrow}):
            group = {(index, axis) for index, axis in self._narrow if axis == position}
            if self._widen(group) or len(group) > _LARGEST_GROUP_TO_SPLIT:
                continue
            if not any(self._widen(group - {axis}) for axis in sorted(group, reverse=True)):
                for axis in sorted(group):
                    self._widen({axis})
        return self._program

    def _widen(self, axes: set[_Axis]) -> bool:
        widened = self._widened | axes
        if not axes or widened in self._tried:
            return False
        self._tried.append(widened)
        try:
            with redirect_stderr(StringIO()):  # A failed trace may print its graph.
                program = self._trace(widened)
            # Its guards would refuse an extent of 1 on principle.
            actual = self._run(program.module(check_guards=False))
            for ours, theirs in zip(actual, self._expected, strict=True):
                _assert_alike(ours, theirs)
        except Exception:  # However the model objects, the axes stay as they are.
            return False
        self._widened, self._program = widened, program
        return True

    def _trace(self, widened: set[_Axis]) -> torch.export.ExportedProgram:
        inputs = list(self._examples)
        for index, axis in widened:
            shape = inputs[index].shape
            inputs[index] = inputs[index].new_empty((*shape[:axis], 2, *shape[axis + 1 :]))
        shapes: tuple[dict[int, Any], ...] = tuple({} for _ in inputs)
        for index, axis in (self._dynamic - self._narrow) | widened:
            shapes[index][axis] = torch.export.Dim.AUTO
        return torch.export.export(
            self._model, tuple(inputs), dynamic_shapes=(shapes,), strict=False
        )

    def _run(self, module: Any) -> Sequence[torch.Tensor]:
        with _leaving_no_trace(self._model, self._examples):
            return [output.clone() for output in module(*self._model.examples())]


@contextmanager
def _leaving_no_trace(model: FlatModel, inputs: Sequence[torch.Tensor]) -> Iterator[None]:
    """Each run starts from the same buffers and random numbers."""
    buffers = [
        (module, name, buffer, buffer.clone())
        for module in model.modules()
        for name, buffer in module.named_buffers(recurse=False)
    ]
    gpus = {tensor.device for tensor in [*inputs, *model.parameters()] if tensor.is_cuda}
    try:
        with torch.random.fork_rng(gpus, device_type="cuda"):
            yield
    finally:
        for module, name, buffer, saved in buffers:
            setattr(module, name, buffer)
            if not buffer.equal(saved):
                buffer.copy_(saved)


def _assert_alike(actual: torch.Tensor, expected: torch.Tensor) -> None:
    """The operations are the same, so only the order of atomic additions may differ."""
    finite = expected[expected.isfinite()]
    scale = float(finite.abs().max()) if finite.numel() and finite.is_floating_point() else 0
    tolerance = max(1e-4, 2 * torch.finfo(expected.dtype).eps) if scale else 0
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=True)
