"""NumPy's dtypes as plain data, which no release of NumPy or ml_dtypes can outdate."""

from __future__ import annotations

from typing import Any

import numpy as np

from cukiln import _core


def form_of(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype is not None:
        return [form_of(dtype.base), dtype.shape]
    if dtype.names is None or dtype.fields is None:
        return "bfloat16" if dtype.name == "bfloat16" else dtype.str
    fields: list[Any] = [(*dtype.fields[name], None) for name in dtype.names]
    return {
        "names": dtype.names,
        "formats": [form_of(field[0]) for field in fields],
        "offsets": [field[1] for field in fields],
        "titles": [field[2] for field in fields],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }


def dtype_from(form: Any) -> np.dtype[Any]:
    match form:
        case [base, shape]:
            return np.dtype((dtype_from(base), tuple(shape)))
        case {"formats": formats}:
            fields: Any = {**form, "formats": [dtype_from(each) for each in formats]}
            record: np.dtype[Any] = np.dtype(fields)
            return record
    return _core._numpy_dtype(form)
