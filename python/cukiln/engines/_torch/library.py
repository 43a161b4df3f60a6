"""The operator's schema, its kernel and its fake implementation."""

from collections.abc import Sequence
from typing import Any

import torch

from cukiln.engines._torch import definitions, onnx_state, shapes

LIBRARY = torch.library.Library("cukiln", "FRAGMENT")

# Saved programs hold calls of this schema, so it can never change.
LIBRARY.define(
    "op(str definition, Tensor[] inputs, SymInt[] integers, float[] reals) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout),
)
OPERATOR = torch.ops.cukiln.op.default


def _run(
    text: str, inputs: Sequence[torch.Tensor], integers: Sequence[int], reals: Sequence[float]
) -> list[torch.Tensor]:
    definition = definitions.find(text)
    return definition.native.call_on_tensors(inputs, definition.unpack(integers, reals))


def _fake(
    text: str, inputs: Sequence[torch.Tensor], integers: Sequence[Any], reals: Sequence[float]
) -> list[torch.Tensor]:
    definition = definitions.find(text)
    attributes = definition.unpack(integers, reals)
    if onnx_state.is_capturing.get():
        attributes = shapes.fixed(definition, attributes)
    types = shapes.output_types(definition, inputs, attributes)
    return [inputs[0].new_empty(shape, dtype=dtype) for dtype, shape in types]


LIBRARY.impl("op", _run, "CompositeExplicitAutograd")
torch.library.register_fake(OPERATOR, _fake, lib=LIBRARY)
