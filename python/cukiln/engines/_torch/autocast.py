"""The inputs' dtypes under `torch.autocast`."""

from collections.abc import Sequence

import torch

from cukiln._core import ArgumentError
from cukiln.engines._torch.definitions import Definition

_NARROW = (torch.float16, torch.bfloat16)


def input_dtypes(
    definition: Definition, given: Sequence[torch.dtype], device_type: str
) -> Sequence[torch.dtype]:
    """The first that the operator takes of: those given, all float32, all autocast's dtype."""
    if not (
        torch.amp.is_autocast_available(device_type) and torch.is_autocast_enabled(device_type)
    ):
        return given
    narrow = torch.get_autocast_dtype(device_type)
    for dtypes in (
        given,
        [torch.float32 if dtype in _NARROW else dtype for dtype in given],
        [narrow if dtype == torch.float32 else dtype for dtype in given],
    ):
        try:
            definition.typing(dtypes)
        except ArgumentError:
            continue
        return dtypes
    return given
