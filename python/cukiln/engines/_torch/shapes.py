"""The outputs' types where extents may be symbols. Only `fixed` and broadcasting add guards."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from cukiln._core import ArgumentError
from cukiln.engines._torch import onnx_state
from cukiln.engines._torch.definitions import Definition, dtype_name

Extent = Any  # An int or a torch.SymInt.
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def output_types(
    definition: Definition, inputs: Sequence[torch.Tensor], attributes: Mapping[str, Any]
) -> list[tuple[torch.dtype, list[Extent]]]:
    _, dtypes = definition.typing([tensor.dtype for tensor in inputs])
    _check(definition, inputs, attributes)
    steps, outputs = definition.native.shape_program([tensor.dim() for tensor in inputs])
    names = [name for name, _, _ in definition.native.attributes]
    values: list[Extent] = []
    for operation, a, b in steps:
        if operation == "constant":
            values.append(a)
        elif operation == "extent":
            values.append(inputs[a].shape[b])
        elif operation == "attribute":
            value = attributes[names[a]]
            values.append(int(value) if isinstance(value, bool) else value)
        else:
            values.append(_OPERATIONS[operation](values[a], values[b]))
    return [
        (dtype, [values[step] for step in shape])
        for dtype, shape in zip(dtypes, outputs, strict=True)
    ]


def fixed(definition: Definition, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes as constants. The extents that they are made of become static."""
    for name, value in attributes.items():
        if _example_of(value) is None:
            raise ArgumentError(
                f"{definition.name}: {name} depends on a tensor's values, so it cannot be exported "
                "as an attribute. Make it an input."
            )
        # A guard on the value alone would be lost, since ONNX keeps no assertions.
        for symbol in value.node.expr.free_symbols if isinstance(value, SYMBOLIC) else ():
            value.node.shape_env.evaluate_expr(symbol)
    return {name: _example_of(value) for name, value in attributes.items()}


def _example_of(number: Any) -> Any:
    """A symbol's value in the call that is being traced, or None if it depends on data."""
    return number.node.hint if isinstance(number, SYMBOLIC) else number


def _check(
    definition: Definition, inputs: Sequence[torch.Tensor], attributes: Mapping[str, Any]
) -> None:
    """Has the core judge the example. Other shapes are judged when the operator runs."""
    for name, tensor in zip(definition.inputs, inputs, strict=True):
        if tensor.device != inputs[0].device:
            raise ArgumentError(
                f"{definition.name}: {name} is on {tensor.device}, "
                f"but {definition.inputs[0]} is on {inputs[0].device}"
            )
    types = [(dtype_name(x.dtype), [_example_of(extent) for extent in x.shape]) for x in inputs]
    values = {name: _example_of(value) for name, value in attributes.items()}
    if None not in values.values() and all(None not in shape for _, shape in types):
        definition.native.output_types(types, values)


def _broadcast(a: Extent, b: Extent) -> Extent:
    for known, other in (a, b), (b, a):
        if isinstance(known, int):
            return other if known == 1 else known
    if _is_known(a == b):
        return a
    if not onnx_state.is_exporting():
        return torch.broadcast_shapes([a], [b])[0]
    # An ONNX file keeps no guard, so either may be 1. This only errs for 0 against 1.
    return torch.sym_max(a, b)


def _is_known(condition: Any) -> bool:
    if isinstance(condition, bool):
        return condition
    # It takes a second to import, and meta tensors never need it.
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return bool(statically_known_true(condition))


_OPERATIONS: dict[str, Callable[[Extent, Extent], Extent]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "minimum": torch.sym_min,
    "maximum": torch.sym_max,
    "broadcast": _broadcast,
}
