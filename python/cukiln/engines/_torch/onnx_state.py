"""Whether a model is on its way to ONNX, and at which stage."""

import sys
from contextvars import ContextVar

# `export_onnx` first makes a program that can still run, and only then has it converted.
is_capturing = ContextVar("is_capturing", default=False)


def is_exporting() -> bool:
    onnx = sys.modules.get("torch.onnx")
    return onnx is not None and onnx.is_in_onnx_export()


def wants_node() -> bool:
    """Only for a thread that is tracing, since the exporter's flag is the whole process's."""
    return is_exporting() and not is_capturing.get()
