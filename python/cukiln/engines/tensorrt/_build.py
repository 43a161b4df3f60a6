import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cukiln._core import ArgumentError, CompileError, Stream, _TensorRtLayer
from cukiln.engines.tensorrt import _log, _package, _profile
from cukiln.engines.tensorrt._engine import Engine
from cukiln.engines.tensorrt._registry import register


def build_engine(
    path: str | os.PathLike[str],
    examples: Sequence[Sequence[Any]] = (),
    *,
    ranges: Mapping[str, Sequence[Sequence[int]]] | None = None,
    tf32: bool = False,
) -> Engine:
    """Builds an ONNX file for the current GPU. It needs the full TensorRT.

    Each example has an array or a shape for each input. The engine takes any shapes between the
    examples', and is tuned for the first. `ranges` gives an input's least, usual and greatest shape
    by its name instead. `tf32` lets float32 products round as TensorRT's own default does.
    """
    trt = _package.find_full()
    _package.gpu()
    if not Path(path).is_file():
        raise ArgumentError(f"there is no file {os.fspath(path)!r}")
    register(trt)
    _log.forget_errors()
    plan = _TensorRtLayer.call_in_context(
        Stream(), [], lambda: _build(trt, os.fspath(path), examples, ranges or {}, tf32)
    )
    return Engine(plan)


def _build(
    trt: Any,
    path: str,
    examples: Sequence[Sequence[Any]],
    ranges: Mapping[str, Sequence[Sequence[int]]],
    tf32: bool,
) -> bytes:
    logger = _log.logger(trt)
    builder = trt.Builder(logger)
    # The file's own dtypes hold. In TensorRT 11 they always do.
    strong = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
    network = builder.create_network(0 if strong is None else 1 << int(strong))
    # The parser owns the weights, so it must last until the engine is built.
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(path):
        errors = [str(parser.get_error(i)) for i in range(parser.num_errors)]
        failure = f"TensorRT cannot parse {path}"
        raise CompileError("\n  ".join([failure, *errors]) if errors else _log.explained(failure))

    inputs = [network.get_input(i) for i in range(network.num_inputs)]
    shapes = {tensor.name: tuple(tensor.shape) for tensor in inputs}
    config = builder.create_builder_config()
    (config.set_flag if tf32 else config.clear_flag)(trt.BuilderFlag.TF32)
    if dynamic := _profile.ranges_of(shapes, examples, ranges):
        profile = builder.create_optimization_profile()
        for name, (least, usual, greatest) in dynamic.items():
            profile.set_shape(name, least, usual, greatest)
        config.add_optimization_profile(profile)

    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise CompileError(_log.explained(f"TensorRT cannot build {path}"))
    return bytes(plan)
