"""Works out an optimisation profile from examples and ranges."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

from cukiln._core import ArgumentError

Shape = tuple[int, ...]
Range = tuple[Shape, Shape, Shape]
"""The least shape, the one to tune for, and the greatest."""


def ranges_of(
    inputs: Mapping[str, Shape],
    examples: Sequence[Sequence[Any]],
    given: Mapping[str, Sequence[Sequence[int]]],
) -> dict[str, Range]:
    """A range for each input that has a dynamic extent, which is -1 in `inputs`."""
    names = ", ".join(inputs)
    if unknown := [name for name in given if name not in inputs]:
        raise ArgumentError(f"the model has no input {unknown[0]!r}. Its inputs are: {names}")
    for example in examples:
        if not isinstance(example, Sequence) or len(example) != len(inputs):
            raise ArgumentError(
                f"each example is a tuple with an array or a shape for each input: {names}"
            )

    ranges = {}
    for position, (name, declared) in enumerate(inputs.items()):
        if name in given:
            found = _given_range(name, declared, given[name])
        elif examples:
            shapes = [_shape(name, declared, example[position]) for example in examples]
            axes = list(zip(*shapes, strict=True))
            found = (tuple(map(min, axes)), shapes[0], tuple(map(max, axes)))
        elif -1 in declared:
            raise ArgumentError(
                f"the input {name!r} has the dynamic shape {declared}, so it needs examples, or "
                f"ranges={{{name!r}: (least, usual, greatest)}}"
            )
        if -1 in declared:
            ranges[name] = found
    return ranges


def _given_range(name: str, declared: Shape, given: Sequence[Sequence[int]]) -> Range:
    if isinstance(given, Sequence) and len(given) == 3:
        least, usual, greatest = (_shape(name, declared, shape) for shape in given)
        if all(a <= b <= c for a, b, c in zip(least, usual, greatest, strict=True)):
            return least, usual, greatest
    raise ArgumentError(
        f"the range of {name!r} is three shapes in order, (least, usual, greatest), but got {given}"
    )


def _shape(name: str, declared: Shape, given: Any) -> Shape:
    try:
        shape = tuple(map(operator.index, getattr(given, "shape", given)))
    except TypeError:
        raise ArgumentError(f"expected an array or a shape for {name!r}, got {given!r}") from None
    if len(shape) != len(declared) or any(
        extent < 0 or fixed not in (-1, extent)
        for extent, fixed in zip(shape, declared, strict=True)
    ):
        raise ArgumentError(f"the input {name!r} has the shape {declared}, which {shape} is not")
    return shape
