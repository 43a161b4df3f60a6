"""The operator's autograd kernel.

`torch.library.register_autograd` would drop forward-mode tangents without a word, and cannot run
under `torch.func`. This kernel records one level at a time, as those in C++ do.
"""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from cukiln._core import ArgumentError
from cukiln.engines._torch import definitions
from cukiln.engines._torch.definitions import Definition
from cukiln.engines._torch.library import LIBRARY, OPERATOR


def _record(
    text: str, inputs: Sequence[torch.Tensor], integers: Sequence[Any], reals: Sequence[float]
) -> list[torch.Tensor]:
    if forward_ad._current_level < 0 and not (
        torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs)
    ):
        with torch._C._AutoDispatchBelowAutograd():
            return list(OPERATOR(text, inputs, integers, reals))

    definition = definitions.find(text)
    attributes = definition.unpack(integers, reals)
    if not torch._C._are_functorch_transforms_active():
        return list(CukilnOp.apply(definition, attributes, None, *inputs))
    modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    with enable_single_level_autograd_function():
        return list(_OneLevel.apply(definition, attributes, modes, *inputs))


LIBRARY.impl("op", _record, "Autograd")


class _OneLevel(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """A Function would hand the call to torch.func, which has already dealt with this level."""

    @staticmethod
    def forward(
        ctx: Any,
        definition: Definition,
        attributes: dict[str, Any],
        outer_modes: tuple[bool, bool] | None,
        *inputs: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        with torch._C._AutoDispatchBelowAutograd():
            if outer_modes is None:
                outputs = _call(definition, inputs, attributes)
            else:
                # A Function turns both modes off, which would hide the call from outer transforms.
                reverse, forward = outer_modes
                with torch.set_grad_enabled(reverse), forward_ad._set_fwd_grad_enabled(forward):
                    outputs = _call(definition, inputs, attributes)

        named = dict(zip(definition.inputs + definition.outputs, (*inputs, *outputs), strict=True))
        wanted = definition.backward.inputs if definition.backward else []
        ctx.saved_names = [name for name in wanted if name in named]
        ctx.save_for_backward(*(named[name] for name in ctx.saved_names))
        ctx.types = {name: (tensor.shape, tensor.dtype) for name, tensor in named.items()}
        ctx.definition, ctx.attributes = definition, attributes
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        definition: Definition = ctx.definition
        arrived = {
            name: gradient
            for name, gradient in zip(definition.outputs, gradients, strict=True)
            if gradient is not None
        }
        needs = zip(definition.inputs, ctx.needs_input_grad[3:], strict=True)
        needed = [name for name, is_needed in needs if is_needed]
        found = _input_gradients(ctx, arrived, needed) if arrived else {}
        # Autograd sums a broadcast input's gradient down to that input's shape.
        return None, None, None, *(found.get(name) for name in definition.inputs)

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor | None) -> NoReturn:
        raise ArgumentError(
            f"{ctx.definition.name}: operators have no forward-mode gradient. "
            "Use reverse mode, such as torch.func.jacrev."
        )


class CukilnOp(_OneLevel, torch.autograd.Function):  # type: ignore[misc]
    """Outside torch.func. Its name shows in a tensor's `grad_fn`."""


def _call(
    definition: Definition, inputs: Sequence[torch.Tensor], attributes: dict[str, Any]
) -> Sequence[torch.Tensor]:
    return OPERATOR(definition.text, inputs, *definition.pack(attributes))  # type: ignore[no-any-return]


def _input_gradients(
    ctx: Any, arrived: dict[str, torch.Tensor], needed: list[str]
) -> dict[str, torch.Tensor]:
    backward = ctx.definition.backward
    some = next(iter(arrived.values()))
    if reason := _why_not_differentiable(ctx.definition, arrived, needed):
        return {name: _REFUSE(reason, some, *ctx.types[name]) for name in needed}

    values = dict(zip(ctx.saved_names, ctx.saved_tensors, strict=True))
    for name in ctx.definition.outputs:
        if name in arrived:
            values.setdefault(f"grad_{name}", arrived[name])
        elif f"grad_{name}" in backward.inputs:
            shape, dtype = ctx.types[name]
            values.setdefault(f"grad_{name}", some.new_zeros(shape, dtype=dtype))
    results = _call(backward, [values[name] for name in backward.inputs], ctx.attributes)
    return {name: results[backward.outputs.index(f"grad_{name}")] for name in needed}


def _why_not_differentiable(
    definition: Definition, arrived: dict[str, torch.Tensor], needed: list[str]
) -> str | None:
    backward = definition.backward
    if backward is None:
        return (
            f"{definition.name}: a gradient is needed, but the operator has no backward operator. "
            "Give it `backward` or `derivatives`, or detach its inputs."
        )
    for name in needed:
        if f"grad_{name}" not in backward.outputs:
            return (
                f"{definition.name}: {name} requires a gradient, but the backward operator has no "
                f"output grad_{name}. Add one, or pass {name}.detach()."
            )
    for name in arrived:
        if f"grad_{name}" not in backward.inputs:
            return (
                f"{definition.name}: a gradient reached {name}, but the backward operator has no "
                f"input grad_{name}. Add one, or use {name}.detach()."
            )
    return None


# torch.compile traces a backward that may never run, so the refusal is an operator too.
LIBRARY.define("_refuse(str reason, Tensor gradient, SymInt[] shape, ScalarType dtype) -> Tensor")
_REFUSE = torch.ops.cukiln._refuse.default


def _refuse(reason: str, gradient: torch.Tensor, shape: Sequence[int], dtype: Any) -> NoReturn:
    raise ArgumentError(reason)


def _fake_refusal(
    reason: str, gradient: torch.Tensor, shape: Sequence[int], dtype: torch.dtype
) -> torch.Tensor:
    return gradient.new_empty(shape, dtype=dtype)


LIBRARY.impl("_refuse", _refuse, "CompositeExplicitAutograd")
LIBRARY.impl("_refuse", _refuse, "FuncTorchBatched")
torch.library.register_fake(_REFUSE, _fake_refusal, lib=LIBRARY)
