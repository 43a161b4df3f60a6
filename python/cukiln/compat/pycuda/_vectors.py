"""CUDA's vector types as NumPy dtypes."""

from typing import Any

import numpy as np

_SCALARS = {
    "char": np.byte,
    "uchar": np.ubyte,
    "short": np.short,
    "ushort": np.ushort,
    "int": np.intc,
    "uint": np.uintc,
    "long": "l",
    "ulong": "L",
    "longlong": np.longlong,
    "ulonglong": np.ulonglong,
    "float": np.single,
    "double": np.double,
}


def _vector(scalar: Any, count: int) -> np.dtype[Any]:
    # The titles keep it distinct from a program's own struct of x and y, which has its own C name.
    return np.dtype([((f"s{i}", field), scalar) for i, field in enumerate("xyzw"[:count])])


# By C name. CUDA pads none of them, not even those of three.
VECTORS = {
    f"{name}{count}": _vector(scalar, count)
    for name, scalar in _SCALARS.items()
    for count in range(1, 5)
}
