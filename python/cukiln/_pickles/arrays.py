"""An array travels as its own elements, and arrives on the current device."""

from __future__ import annotations

import sys
from pickle import PickleBuffer
from typing import Any

import numpy as np

import cukiln
from cukiln import Array, _core

from . import dtypes
from .envelope import Contents


def contents_of(array: Array, protocol: int) -> Contents:
    transposed = Array.transpose(array)
    is_fortran = transposed.is_contiguous and not array.is_contiguous
    data = (transposed if is_fortran else array).numpy().reshape(-1).view(np.uint8)
    cuda = sys.modules.get("cukiln.cuda")
    description = {
        "class": "DeviceNDArray" if cuda and isinstance(array, cuda.DeviceNDArray) else "Array",
        "dtype": dtypes.form_of(array.dtype),
        "shape": array.shape,
        "order": "F" if is_fortran else "C",
        "read_only": _core._is_read_only(array),
    }
    # Protocol 5 can send a buffer apart from the pickle, with no further copy.
    part = PickleBuffer(data.data) if protocol >= 5 else data.tobytes()
    return Contents("array", description, [part])


def restore(description: Any, data: Any) -> Array:
    is_fortran, shape = description["order"] == "F", description["shape"]
    host = np.frombuffer(data, dtypes.dtype_from(description["dtype"]))
    array = cukiln.asarray(host.reshape(shape[::-1] if is_fortran else shape))
    if is_fortran:
        array = array.transpose()
    if description["read_only"]:
        array = cukiln.broadcast_to(array, array.shape)
    return array._as(cukiln.cuda.DeviceNDArray) if description["class"] != "Array" else array
