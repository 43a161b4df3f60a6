"""A call as Dynamo traces it, for `torch.compile` and strict `torch.export`.

Dynamo cannot look into C++, so whatever needs the core is worked out by `_plan`, which it calls for
real. The graph is guarded on that function's arguments.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from cukiln import _op
from cukiln.engines._torch import autocast, definitions
from cukiln.engines._torch.library import OPERATOR

_Named = tuple[tuple[str, Any], ...]


def call(
    op: _op.Op, inputs: Sequence[torch.Tensor], attributes: Mapping[str, Any]
) -> Sequence[torch.Tensor]:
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


def _stand_in(value: Any) -> Any:
    """A constant of the same type, since the value itself may be a symbol."""
    if isinstance(value, bool):
        return False
    if isinstance(value, int):
        return 0
    return 0.0 if isinstance(value, float) else value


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
