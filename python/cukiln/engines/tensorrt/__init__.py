"""cukiln's operators as TensorRT plugins, and a helper that builds and runs an engine."""

from cukiln.engines.tensorrt._build import build_engine
from cukiln.engines.tensorrt._engine import Engine
from cukiln.engines.tensorrt._registry import register

__all__ = ["Engine", "build_engine", "register"]
