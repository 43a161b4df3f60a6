"""What calling an `Op` does once PyTorch is in use."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._C import _has_torch_function, _is_tracing, _len_torch_dispatch_stack, is_grad_enabled
from torch.autograd import forward_ad, profiler
from torch.compiler import is_dynamo_compiling
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from cukiln._core import ArgumentError
from cukiln._op import Op
from cukiln.engines._torch import autocast, definitions, onnx_node, onnx_state, shapes
from cukiln.engines._torch.definitions import Definition
from cukiln.engines._torch.library import OPERATOR

_PLAIN = (torch.Tensor, torch.nn.Parameter)


def call(op: Op, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Sequence[Any]:
    """Skips the dispatcher where that would add nothing but time.

    With cold caches each call in here costs half a microsecond, so it is written out flat.
    """
    if is_dynamo_compiling():
        # It imports Dynamo, which takes seconds.
        from cukiln.engines._torch import compiling

        return compiling.call(op, inputs, attributes)

    for tensor in inputs:
        if type(tensor) not in _PLAIN or (tensor.requires_grad and is_grad_enabled()):
            return _call_slowly(op, inputs, attributes)
    if not (
        profiler._is_profiler_enabled
        or forward_ad._current_level >= 0
        or _has_torch_function(inputs)
        or _len_torch_dispatch_stack()
        or _is_tracing()
    ):
        try:
            return op._native.call_on_tensors(inputs, attributes)
        except (ArgumentError, BufferError, RuntimeError):
            # It refuses autocast's mixtures, and tensors with no memory: meta ones, lazy zeros and
            # torch.func's wrappers. The dispatcher takes those, and raises a real mistake again.
            pass
    return _call_slowly(op, inputs, attributes)


def _call_slowly(op: Op, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Sequence[Any]:
    if any(isinstance(value, torch.fx.Proxy) for value in inputs):
        return _record_in_fx(definitions.of(op), inputs, attributes)
    if any(isinstance(value, torch.Tensor) for value in inputs):
        return _dispatch(definitions.of(op), inputs, attributes)
    return op._native.call_on_arrays(inputs, attributes)


def _record_in_fx(
    definition: Definition, inputs: Sequence[Any], attributes: Mapping[str, Any]
) -> Sequence[Any]:
    """`symbolic_trace` knows no dtypes, so its graph gets the code for all of them."""
    values = definition.pack(definition.native.attribute_values(attributes))
    outputs = OPERATOR(definition.serialised(None, backward=True), list(inputs), *values)
    return [outputs[index] for index in range(len(definition.outputs))]


def _dispatch(
    definition: Definition, inputs: Sequence[Any], attributes: Mapping[str, Any]
) -> Sequence[torch.Tensor]:
    for name, value in zip(definition.inputs, inputs, strict=False):
        if not isinstance(value, torch.Tensor):
            raise ArgumentError(
                f"{definition.name}: {name} is of type {type(value).__name__}, but another input "
                "is a tensor. Pass only tensors, as from torch.as_tensor."
            )
        if value.layout != torch.strided or value.is_nested:
            raise ArgumentError(f"{definition.name}: {name} must be dense, not sparse or nested.")
    if len(inputs) != len(definition.inputs):
        raise ArgumentError(
            f"{definition.name}: takes the inputs {', '.join(definition.inputs)}, "
            f"but got {len(inputs)}. Attributes are given by name."
        )
    values = _attribute_values(definition, attributes)
    if torch._C._is_any_autocast_enabled():
        dtypes = autocast.input_dtypes(definition, [x.dtype for x in inputs], inputs[0].device.type)
        inputs = [tensor.to(dtype) for tensor, dtype in zip(inputs, dtypes, strict=True)]

    text = definition.text
    if _is_tracing() or get_proxy_mode() is not None:
        if _is_tracing() and onnx_state.is_exporting():
            raise ArgumentError(
                f"{definition.name}: the TorchScript exporter cannot write operators. "
                "Use cukiln.engines.export_onnx, or dynamo=True."
            )
        if onnx_state.wants_node():
            return onnx_node.emit(definition, inputs, values)
        variable, _ = definition.typing([tensor.dtype for tensor in inputs])
        text = definition.serialised(variable, backward=not onnx_state.is_capturing.get())
    return OPERATOR(text, inputs, *definition.pack(values))  # type: ignore[no-any-return]


def _attribute_values(definition: Definition, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Checked, and with their defaults. Integers that are symbols stay so."""
    symbols = {
        name: value for name, value in attributes.items() if isinstance(value, shapes.SYMBOLIC)
    }
    if not symbols:
        return definition.native.attribute_values(attributes)
    stand_ins = {name: value.node.pytype() for name, value in symbols.items()}
    values: dict[str, Any] = definition.native.attribute_values({**attributes, **stand_ins})
    others = {name: value for name, value in symbols.items() if type(values[name]) is not int}
    for name, value in shapes.fixed(definition, others).items():
        symbols[name] = type(values[name])(value)
    return values | symbols
