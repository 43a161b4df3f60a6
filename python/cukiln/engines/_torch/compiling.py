"""A call as Dynamo traces it, for `torch.compile` and strict `torch.export`.

Dynamo cannot look into C++, so whatever needs the core is worked out by `_plan`, which it calls for
real. The graph is guarded on that function's arguments.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from cukiln import _op
from cukiln.engines._torch import autocast, definitions
from cukiln.engines._torch.library import OPERATOR

_Named = tuple[tuple[str, Any], ...]


def call(op: _op.Op, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Sequence[Any]:
    if not (
        inputs
        and all(isinstance(value, torch.Tensor) for value in inputs)
        and all(isinstance(value, (int, float)) for value in attributes.values())
    ):
        return _call_outside_the_graph(op, inputs, attributes)  # type: ignore[no-any-return]
    text, dtypes, integers, reals = _plan(
        op._key,
        tuple(tensor.dtype for tensor in inputs),
        inputs[0].device.type,
        tuple((name, _stand_in(value)) for name, value in attributes.items()),
    )
    return OPERATOR(  # type: ignore[no-any-return]
        text,
        [x if x.dtype == dtype else x.to(dtype) for x, dtype in zip(inputs, dtypes, strict=True)],
        [_integer(attributes.get(name, default)) for name, default in integers],
        [float(attributes.get(name, default)) for name, default in reals],
    )


@torch.compiler.disable(  # type: ignore[untyped-decorator]
    reason="a cukiln operator's inputs must be tensors, and its attributes Python's own numbers"
)
def _call_outside_the_graph(
    op: _op.Op, inputs: Sequence[Any], attributes: Mapping[str, Any]
) -> Sequence[Any]:
    # Dynamo hands NumPy's numbers on as arrays.
    numbers = {name: x[()] if isinstance(x, np.ndarray) else x for name, x in attributes.items()}
    return _op._call(op, inputs, numbers)


def _stand_in(value: int | float) -> int | float:
    """A constant of the same type, since the value itself may be a symbol."""
    if isinstance(value, bool):
        return False
    return 0 if isinstance(value, int) else 0.0


def _integer(value: Any) -> Any:
    return (1 if value else 0) if isinstance(value, bool) else value


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _plan(
    key: str, dtypes: Sequence[torch.dtype], device_type: str, stand_ins: _Named
) -> tuple[str, tuple[torch.dtype, ...], _Named, _Named]:
    """The definition, the inputs' dtypes, and the integers and reals with their defaults."""
    definition = definitions.of(_op._BY_KEY[key])
    values = definition.native.attribute_values(dict(stand_ins))
    dtypes = autocast.input_dtypes(definition, dtypes, device_type)
    variable, _ = definition.typing(dtypes)
    is_exporting = torch.compiler.is_exporting()
    return (
        definition.serialised(variable, backward=True) if is_exporting else definition.text,
        tuple(dtypes),
        tuple((name, values[name]) for name in definition.integers),
        tuple((name, values[name]) for name in definition.reals),
    )
