"""Finds TensorRT's Python package, which is the full one or the lean runtime."""

import sys
from typing import Any

from cukiln._core import Device, SetupError, device
from cukiln.engines._packages import is_installed, require

_NAMES = ("tensorrt", "tensorrt_lean")


def find() -> Any:
    """Each has a registry of its own, so one that the program has imported comes first."""
    names = [name for name in _NAMES if sys.modules.get(name)] or list(filter(is_installed, _NAMES))
    return checked(require(names[0] if names else "tensorrt"))


def find_full() -> Any:
    if not is_installed("tensorrt") and is_installed("tensorrt_lean"):
        raise SetupError(
            "building an engine needs the full TensorRT, and only its lean runtime is installed. "
            "Run: pip install tensorrt"
        )
    return checked(require("tensorrt"))


def checked(trt: Any) -> Any:
    if not hasattr(trt, "IPluginCreatorV3One"):
        raise SetupError(
            f"cukiln needs TensorRT 10 or later, but got {getattr(trt, '__version__', trt)}. "
            "Run: pip install --upgrade tensorrt"
        )
    return trt


def gpu() -> Device:
    """Without a driver, TensorRT gives a Runtime or a Builder that crashes, so this comes first."""
    current = device()
    if not current.is_gpu:
        raise SetupError("TensorRT needs a GPU, and the current device is the CPU")
    return current
