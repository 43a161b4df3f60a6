"""Running totals, by an associative expression in `a`, the earlier value, and `b`."""

from collections.abc import Iterable
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike

import cukiln

from . import _user_code
from ._dtypes import dtype_to_ctype
from ._engine import require_array, run
from ._gpu_array import GPUArray
from ._strided import Allocator

__all__ = ["ExclusiveScanKernel", "InclusiveScanKernel"]


class _ScanKernel:
    _is_exclusive: ClassVar[bool]

    def __init__(
        self,
        dtype: DTypeLike,
        scan_expr: str,
        neutral: object = None,
        name_prefix: str = "scan",
        options: Iterable[str] | None = None,
        preamble: str = "",
        devices: object = None,
    ) -> None:
        if self._is_exclusive and neutral is None:
            raise ValueError("an exclusive scan needs a neutral element")
        self.dtype = np.dtype(dtype)
        self._name = name_prefix
        scan = _user_code.generate(
            *(cukiln.Scan, dtype_to_ctype(dtype), scan_expr),
            None if neutral is None else str(neutral),
            name=name_prefix,
            preamble=_user_code.with_headers(preamble, [self.dtype]),
            options=options,
        )
        self._scan = scan.exclusive if self._is_exclusive else scan.inclusive

    def _checked(self, array: GPUArray) -> GPUArray:
        if require_array(self._name, array).ndim != 1:
            raise ValueError(f"{self._name}: a scan is of a 1-d array, not of shape {array.shape}")
        if not _user_code.stands_for(array._contiguous(self._name).dtype, self.dtype):
            raise TypeError(f"{self._name}: the scan is of {self.dtype}, not of {array.dtype}")
        return array if array.dtype == self.dtype else array.view(self.dtype)

    def __call__(
        self,
        input_ary: GPUArray,
        output_ary: GPUArray | Literal["new"] | None = None,
        allocator: Allocator | None = None,
        stream: object = None,
    ) -> GPUArray:
        """In place, unless `output_ary` is another array, or "new" for one from `allocator`."""
        source = self._checked(input_ary)
        if output_ary is None:
            output_ary = input_ary
        elif isinstance(output_ary, str):
            if output_ary != "new":
                raise ValueError(
                    f"{self._name}: output_ary is an array or 'new', not {output_ary!r}"
                )
            output_ary = GPUArray(source.shape, input_ary.dtype, allocator or source.allocator)
        target = self._checked(output_ary)
        if target.shape != source.shape:
            raise ValueError(
                f"{self._name}: the input has shape {source.shape}, but the output {target.shape}"
            )
        run(stream, self._scan, source, out=target)
        return output_ary


class InclusiveScanKernel(_ScanKernel):
    """Each total includes its own element."""

    _is_exclusive = False


class ExclusiveScanKernel(_ScanKernel):
    """Each total is of the elements before its own, so the first is `neutral`."""

    _is_exclusive = True
