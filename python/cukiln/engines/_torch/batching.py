"""The operator under `torch.vmap`."""

from collections.abc import Sequence
from typing import Any

import torch

from cukiln.engines._torch import definitions, shapes
from cukiln.engines._torch.library import LIBRARY, OPERATOR


def _batched(
    info: Any,
    axes: Sequence[Any],
    text: str,
    inputs: Sequence[torch.Tensor],
    integers: Sequence[Any],
    reals: Sequence[float],
) -> tuple[list[torch.Tensor], list[int]]:
    definition = definitions.find(text)
    size = info.batch_size
    batches = [
        tensor.expand(size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(inputs, axes[1], strict=True)
    ]
    if definition.native.is_elementwise:
        rank = max(batch.dim() for batch in batches)
        aligned = [batch[(slice(None), *[None] * (rank - batch.dim()))] for batch in batches]
        outputs = OPERATOR(text, aligned, integers, reals)
    elif size == 0:
        items = [batch.new_empty(batch.shape[1:]) for batch in batches]
        types = shapes.output_types(definition, items, definition.unpack(integers, reals))
        outputs = [items[0].new_empty((0, *shape), dtype=dtype) for dtype, shape in types]
    else:
        # The rules do not say which axes a kernel treats independently.
        results = [
            OPERATOR(text, items, integers, reals)
            for items in zip(*(batch.unbind() for batch in batches), strict=True)
        ]
        outputs = [torch.stack(parts) for parts in zip(*results, strict=True)]
    return outputs, [0] * len(outputs)


torch.library.register_vmap(OPERATOR, _batched, lib=LIBRARY)
