"""Operators in PyTorch, ONNX Runtime and TensorRT. Each engine is imported at its first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from cukiln.engines._export import export_onnx
from cukiln.engines._verify import verify

__all__ = ["export_onnx", "ort_library", "ort_session", "verify"]

if TYPE_CHECKING:
    from cukiln.engines import pytorch as pytorch
    from cukiln.engines import tensorrt as tensorrt
    from cukiln.engines._onnxruntime import ort_library, ort_session
else:

    def __getattr__(name: str) -> object:
        if name in ("pytorch", "tensorrt"):
            return import_module(f"{__name__}.{name}")
        if name in ("ort_library", "ort_session"):
            return getattr(import_module(f"{__name__}._onnxruntime"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
