"""From a PyTorch model to an ONNX file."""

from __future__ import annotations

import logging
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cukiln._core import ArgumentError, Error
from cukiln.engines._packages import require

if TYPE_CHECKING:
    from cukiln.engines._flat_model import FlatModel

_Axes = Mapping[str, Mapping[int, str] | Sequence[int]]

# The one that PyTorch's exporter is written for. Every TensorRT 10 reads it.
_OPSET = 18
# The exporter, and what quietens it, change the whole process's state.
_ONE_AT_A_TIME = threading.RLock()


def export_onnx(
    model: Any, args: Any, path: str | PathLike[str], *, dynamic_axes: _Axes | None = None
) -> None:
    """Writes a PyTorch model as ONNX, with each operator as one node that holds its code.

    `args` is a tensor, a tuple, or a dict of named inputs. Every axis is dynamic that the model
    allows to be, unless `dynamic_axes` lists them, as in `{"x": {0: "batch"}}`.
    """
    export_flat(flatten(model, args), path, dynamic_axes)


def flatten(model: Any, args: Any) -> FlatModel:
    require("torch", "onnx", "onnxscript")
    from cukiln.engines import pytorch  # noqa: F401
    from cukiln.engines._flat_model import FlatModel

    return FlatModel(model, args)


def export_flat(
    model: FlatModel, path: str | PathLike[str], dynamic_axes: _Axes | None
) -> set[str]:
    """Gives the dtypes that occur in the graph."""
    import torch

    from cukiln.engines import _capture, _onnx_file

    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"cannot export to {path}, which is a folder")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot export to {path}, since its folder does not exist")

    with model.evaluating(), _quiet():
        ranks = [tensor.dim() for tensor in model.examples()]
        chosen = _chosen_axes(model.input_names, ranks, dynamic_axes)
        program = _capture.capture(model, chosen)
        try:
            graph = torch.onnx.export(
                program, dynamo=True, opset_version=_OPSET, verbose=False
            ).model
        except torch.onnx.OnnxExporterError as error:
            _raise_own_cause(error)
            raise
        _onnx_file.tidy(graph, model.input_names, model.output_names())
        if dynamic_axes is not None:
            _refuse_static(graph.graph.inputs, chosen)
        _onnx_file.name_dimensions(graph, chosen)
        # The graph refers to the weights' own memory, which leaving evaluation mode may change.
        _onnx_file.write(graph, target)
    return _onnx_file.dtypes(graph)


def _chosen_axes(
    names: Sequence[str], ranks: Sequence[int], dynamic_axes: _Axes | None
) -> list[dict[int, str | None]]:
    """Each input's dynamic axes, with their names where they have any."""
    if dynamic_axes is None:
        return [dict.fromkeys(range(rank)) for rank in ranks]
    example = f'such as {{"{names[0]}": {{0: "batch"}}}}'
    if not isinstance(dynamic_axes, Mapping):
        raise ArgumentError(f"dynamic_axes must be a dict, {example}")
    chosen: dict[str, dict[int, str | None]] = {name: {} for name in names}
    for name, axes in dynamic_axes.items():
        if name not in chosen:
            raise ArgumentError(f"dynamic_axes names {name!r}, but the inputs are {list(names)}")
        if not isinstance(axes, Mapping | list | tuple | range):
            raise ArgumentError(f"dynamic_axes must give a dict or a list for {name}, {example}")
        rank = ranks[names.index(name)]
        for axis in axes:
            if not isinstance(axis, int) or not -rank <= axis < rank:
                raise ArgumentError(f"dynamic_axes: {name} has {rank} axes, and no axis {axis!r}")
            label = axes[axis] if isinstance(axes, Mapping) else None
            if not isinstance(label, str | None):
                raise ArgumentError(f"dynamic_axes must name an axis with text, {example}")
            chosen[name][axis % rank] = label
    return list(chosen.values())


def _refuse_static(inputs: Sequence[Any], chosen: Sequence[Mapping[int, object]]) -> None:
    for value, axes in zip(inputs, chosen, strict=True):
        for axis in axes:
            if isinstance(value.shape[axis], int):
                raise ArgumentError(
                    f"dynamic_axes asks for axis {axis} of {value.name}, "
                    f"but the model fixes it at {value.shape[axis]}"
                )


def _raise_own_cause(error: BaseException) -> None:
    """The exporter would bury it under advice to report a bug in PyTorch."""
    cause = error.__cause__
    while cause is not None:
        if isinstance(cause, Error):
            raise cause from None
        cause = cause.__cause__


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own deprecations, and logs each error that it also raises."""
    with _ONE_AT_A_TIME, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        disabled = logging.root.manager.disable
        logging.disable()
        try:
            yield
        finally:
            logging.disable(disabled)
