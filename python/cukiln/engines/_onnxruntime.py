"""ONNX Runtime sessions that know cukiln's node. The node itself is in plugins/onnxruntime."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cukiln import _core
from cukiln._core import ArgumentError, SetupError
from cukiln.engines._packages import require

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_BFLOAT16 = "tensor(bfloat16)"


def ort_library() -> str:
    """The path of the library that runs cukiln's nodes, for `register_custom_ops_library`."""
    suffix = "dll" if sys.platform == "win32" else "so"
    return str(Path(_core.__file__).with_name(f"libcukiln_onnxruntime.{suffix}"))


def ort_session(
    path: str | os.PathLike[str] | bytes,
    providers: Sequence[str | tuple[str, dict[str, Any]]] | None = None,
    options: Any = None,
) -> Any:
    """An `onnxruntime.InferenceSession` for a model's file, or its bytes.

    By default it has the CUDA provider if that is installed and the current device is a GPU, and
    otherwise the CPU's, whose cukiln nodes stay on the device that is current now. A model with
    such nodes carries code, so it needs the same trust as a program.
    """
    onnxruntime = require("onnxruntime")
    if not isinstance(path, str | os.PathLike | bytes):
        raise ArgumentError(
            f"ort_session takes a path or a model's bytes, but got {type(path).__name__}"
        )
    if isinstance(providers, str):
        raise ArgumentError(f"ort_session: providers is a list, such as [{providers!r}]")
    if options is None:
        options = onnxruntime.SessionOptions()
    elif not isinstance(options, onnxruntime.SessionOptions):
        raise ArgumentError(
            f"ort_session: options is an onnxruntime.SessionOptions, but got "
            f"{type(options).__name__}"
        )
    if providers is None:
        providers = _default_providers(onnxruntime.get_available_providers())
    options.register_custom_ops_library(ort_library())
    return onnxruntime.InferenceSession(path, options, providers=providers)


def _default_providers(available: Sequence[str]) -> list[str | tuple[str, dict[str, Any]]]:
    device = _core.device()
    if not (device.is_gpu and _CUDA in available):
        return [_CPU]
    return [(_CUDA, {"device_id": int(device.id.removeprefix("gpu:"))}), _CPU]


def run(session: Any, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Takes and gives arrays in the model's order. Unlike `session.run`, it knows bfloat16."""
    declared = session.get_inputs()
    if len(inputs) != len(declared):
        names = ", ".join(port.name for port in declared)
        raise ArgumentError(f"the model's inputs are ({names}), but got {len(inputs)} arrays")
    feed = {port.name: np.asarray(x, order="C") for port, x in zip(declared, inputs, strict=True)}
    if all(port.type != _BFLOAT16 for port in [*declared, *session.get_outputs()]):
        return list(session.run(None, feed))
    values = session.run_with_ort_values(None, {name: _to_value(x) for name, x in feed.items()})
    return [_to_array(value) for value in values]


def _to_value(array: NDArray[Any]) -> Any:
    values = require("onnxruntime").OrtValue
    if array.dtype.name != "bfloat16":
        return values.ortvalue_from_numpy(array)
    if not hasattr(values, "ortvalue_from_numpy_with_onnx_type"):
        raise SetupError("bfloat16 inputs need a later ONNX Runtime: pip install -U onnxruntime")
    onnx_bfloat16 = 16
    return values.ortvalue_from_numpy_with_onnx_type(array.view(np.uint16), onnx_bfloat16)


def _to_array(value: Any) -> NDArray[Any]:
    if value.data_type() != _BFLOAT16:
        return np.array(value.numpy())
    array = np.empty(value.shape(), require("ml_dtypes").bfloat16)
    if array.size:
        ctypes.memmove(array.ctypes.data, value.data_ptr(), array.nbytes)
    return array
