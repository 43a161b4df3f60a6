from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

from cukiln._core import (
    ArgumentError,
    Array,
    LaunchError,
    OutOfMemoryError,
    Stream,
    _TensorRtLayer,
    asarray,
    empty,
)
from cukiln.engines.tensorrt import _log, _package
from cukiln.engines.tensorrt._registry import register

_ALIGNMENT = 256  # What TensorRT asks of each input and output.


class Engine:
    """A TensorRT engine, on the GPU that is current when it is made. The lean runtime can load one
    only if it was built as version-compatible. It holds code, so it needs the same trust as a
    program."""

    __module__ = "cukiln.engines.tensorrt"

    def __init__(self, plan: bytes) -> None:
        """`plan` is a serialised engine."""
        trt = _package.find()
        _package.gpu()
        register(trt)
        try:
            self._plan = bytes(memoryview(plan))
        except TypeError:
            raise ArgumentError(
                f"expected a serialised engine, got {type(plan).__name__}. For a file, use "
                "Engine.load."
            ) from None
        self._stream = Stream()
        self._lock = threading.Lock()  # A context holds one call's shapes and addresses.
        _TensorRtLayer.call_in_context(self._stream, [], lambda: self._open(trt))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Engine:
        return cls(Path(path).read_bytes())

    def save(self, path: str | os.PathLike[str]) -> None:
        """The file suits only this release of TensorRT and this kind of GPU."""
        Path(path).write_bytes(self._plan)

    def __call__(self, *inputs: Any) -> list[Any]:
        """Waits for the outputs. They are NumPy's if all the inputs are, and otherwise Arrays."""
        if len(inputs) != len(self._inputs):
            raise ArgumentError(
                f"the engine's inputs are {', '.join(self._inputs)}, but got {len(inputs)} arrays"
            )
        with self._lock, self._stream:
            arrays = [
                _as_input(name, dtype, given)
                for (name, dtype), given in zip(self._inputs.items(), inputs, strict=True)
            ]
            outputs = _TensorRtLayer.call_in_context(
                self._stream, arrays, lambda: self._run(arrays)
            )
            if all(isinstance(given, np.ndarray | np.generic) for given in inputs):
                return [output.numpy() for output in outputs]
            return outputs

    def _open(self, trt: Any) -> None:
        _log.forget_errors()
        # Each of TensorRT's objects keeps its maker alive.
        engine = trt.Runtime(_log.logger(trt)).deserialize_cuda_engine(self._plan)
        if engine is None:
            raise ArgumentError(_log.explained("TensorRT cannot load the engine"))
        self._inputs: dict[str, str] = {}
        self._outputs: dict[str, str] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            if engine.get_tensor_location(name) != trt.TensorLocation.DEVICE:
                raise ArgumentError(
                    f"{name!r} is a shape tensor in host memory, which this helper does not handle"
                )
            is_input = engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
            dtype = _TensorRtLayer.dtype_name(int(engine.get_tensor_dtype(name)))
            (self._inputs if is_input else self._outputs)[name] = dtype
        self._context = engine.create_execution_context()
        if self._context is None:
            raise OutOfMemoryError(_log.explained("TensorRT cannot make an execution context"))
        self._spare = empty(1, "uint8")  # TensorRT refuses a null address, even for no elements.

    def _run(self, inputs: list[Array]) -> list[Array]:
        context = self._context
        _log.forget_errors()
        for name, array in zip(self._inputs, inputs, strict=True):
            if not context.set_input_shape(name, array.shape):
                raise ArgumentError(
                    _log.explained(f"the engine does not take the shape {array.shape} for {name!r}")
                )
        outputs = [empty(self._shape_of(name), dtype) for name, dtype in self._outputs.items()]
        tensors = zip([*self._inputs, *self._outputs], [*inputs, *outputs], strict=True)
        try:
            if not all(
                context.set_tensor_address(name, (array if array.size else self._spare).address)
                for name, array in tensors
            ) or not context.execute_async_v3(self._stream.handle):
                raise LaunchError(_log.explained("TensorRT cannot run the engine"))
        finally:
            self._stream.synchronize()
        return outputs

    def _shape_of(self, output: str) -> tuple[int, ...]:
        try:
            shape = tuple(self._context.get_tensor_shape(output))
        except ValueError:  # TensorRT gave a rank of -1.
            raise ArgumentError(_log.explained("the inputs' shapes do not agree")) from None
        if -1 in shape:
            raise ArgumentError(
                f"the shape of {output!r} depends on the data, which this helper does not handle"
            )
        return shape


def _as_input(name: str, dtype: str, given: object) -> Array:
    array = asarray(given)
    if array.dtype.name != dtype:
        raise ArgumentError(f"the input {name!r} is {dtype}, but got {array.dtype.name}")
    return array if array.is_contiguous and array.address % _ALIGNMENT == 0 else array.copy()
