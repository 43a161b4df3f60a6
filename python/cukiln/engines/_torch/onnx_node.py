"""What an operator becomes while `torch.onnx.export` traces it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode

from cukiln.engines._torch import definitions, onnx_state, shapes
from cukiln.engines._torch.definitions import Definition
from cukiln.engines._torch.library import LIBRARY, OPERATOR


def emit(
    definition: Definition, inputs: Sequence[torch.Tensor], attributes: Mapping[str, Any]
) -> list[torch.Tensor]:
    fixed = shapes.fixed(definition, attributes)
    variable, _ = definition.typing([tensor.dtype for tensor in inputs])
    types = shapes.output_types(definition, inputs, fixed)
    fields = {
        "definition": definition.serialised(variable, backward=False),
        "attributes": definition.native.attribute_text(fixed),
        # TensorRT's parser finds the plugin by these.
        "plugin_namespace": "cukiln",
        "plugin_version": "1",
    }
    outputs = torch.onnx.ops.symbolic_multi_out(
        "cukiln::CukilnOp",
        [tensor.detach() for tensor in inputs],
        fields,
        dtypes=[dtype for dtype, _ in types],
        shapes=[shape for _, shape in types],
        version=1,
    )
    # That function's results are always on the CPU.
    return [output.to(inputs[0].device) for output in outputs]


def _trace(mode: Any, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    """The exporter traces an ExportedProgram again, which is the chance to change its calls."""
    if not onnx_state.wants_node():
        return mode.__torch_dispatch__(function, types, args, kwargs)
    text, inputs, integers, reals = args
    definition = definitions.find(text)
    with mode:
        return emit(definition, inputs, definition.unpack(integers, reals))


torch.library.register_torch_dispatch(OPERATOR, ProxyTorchDispatchMode, _trace, lib=LIBRARY)
