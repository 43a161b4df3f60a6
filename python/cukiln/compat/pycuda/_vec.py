"""`gpuarray.vec`: a dtype for each of CUDA's vector types, and a `make_` function for each."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._vectors import VECTORS


def _maker(name: str, dtype: np.dtype[Any]) -> Callable[..., NDArray[Any]]:
    fields = dtype.names or ()

    def make(*lanes: object, **named: object) -> NDArray[Any]:
        """A 0-d array. Lanes that are left out are zero."""
        if len(lanes) > len(fields) or not set(named) <= set(fields[len(lanes) :]):
            raise TypeError(f"make_{name} takes {', '.join(fields)}, each at most once")
        return np.array((*lanes, *(named.get(field, 0) for field in fields[len(lanes) :])), dtype)

    return make


vec = SimpleNamespace(
    **VECTORS,
    **{f"make_{name}": _maker(name, dtype) for name, dtype in VECTORS.items()},
    types={(dtype[0], len(dtype.names or ())): dtype for dtype in VECTORS.values()},
)
