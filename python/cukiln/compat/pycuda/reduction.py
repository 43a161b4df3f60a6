"""Kernels that map each index to a value, and combine all the values into one."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import cukiln

from . import _user_code, driver
from ._c_arguments import VectorArg
from ._dtypes import dtype_to_ctype
from ._engine import require_array, run
from ._gpu_array import GPUArray
from ._strided import Allocator

__all__ = [
    "ReductionKernel",
    "get_all_kernel",
    "get_any_kernel",
    "get_dot_kernel",
    "get_minmax_kernel",
    "get_subset_dot_kernel",
    "get_subset_minmax_kernel",
    "get_subset_sum_kernel",
    "get_sum_kernel",
]


def _unsigned(expression: str, parameters: Iterable[_user_code.Parameter]) -> str:
    """The engine's `i` and `n` are signed, but programs count on `i - 1` wrapping round."""
    names = sorted({"i", "n"} - {parameter.argument.name for parameter in parameters})
    declared = ", ".join(f"[[maybe_unused]] size_t {name}" for name in names)
    return f"[&]({declared}) {{ return {expression}\n; }}({', '.join(names)})"


class ReductionKernel:
    """`map_expr` gives a value for each index `i` of the first array, and `reduce_expr` combines
    two values, `a` and `b`. The result has the same bits on every run."""

    def __init__(
        self,
        dtype_out: DTypeLike,
        neutral: object,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: _user_code.Arguments | None = None,
        name: str = "reduce_kernel",
        keep: bool = False,
        options: Iterable[str] | None = None,
        preamble: str = "",
    ) -> None:
        self.dtype_out = np.dtype(dtype_out)
        map_expr = "in[i]" if map_expr is None else map_expr
        arguments = [VectorArg(dtype_out, "in")] if arguments is None else arguments
        self._signature = _user_code.Signature(name, arguments, map_expr, preamble)
        ctype = dtype_to_ctype(dtype_out)

        def generate(parameters: str, value: str) -> cukiln.Reduction:
            return _user_code.generate(
                *(cukiln.Reduction, parameters, value, ctype, reduce_expr, str(neutral)),
                name=name,
                preamble=f"{self._signature.preamble(self.dtype_out)}typedef {ctype} out_type;",
                options=options,
            )

        form = self._signature.by_element()
        self._takes_elements = False
        if form and not form[2]:
            with suppress(driver.CompileError):  # Pointers then compile, or say what is wrong.
                self._kernel, self._takes_elements = generate(*form[:2]), True
        if not self._takes_elements:
            parameters = self._signature.parameters
            self._kernel = generate(_user_code.declare(parameters), _unsigned(map_expr, parameters))

    def __call__(
        self,
        *args: object,
        stream: object = None,
        allocator: Allocator | None = None,
        out: GPUArray | None = None,
        kernel_wrapper: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None,
    ) -> GPUArray:
        """`kernel_wrapper` is given the function that launches, and gives one to call instead."""
        signature = self._signature
        values = signature.convert(args)
        first = values[signature.arrays[0]]
        signature.require_length(values, first.size)
        if out is None:
            out = GPUArray((), self.dtype_out, allocator or first.allocator)
        elif (require_array(signature.name, out).size, out.dtype) != (1, self.dtype_out):
            raise ValueError(
                f"{signature.name}: out must be one element of {self.dtype_out}, but is {out.size} "
                f"of {out.dtype}"
            )
        values = signature.for_engine(values, first.size if self._takes_elements else None)
        launch = partial(
            run, stream, self._kernel, size=first.size, out=out.squeeze() if out.ndim else out
        )
        (kernel_wrapper(launch) if kernel_wrapper else launch)(*values)
        return out


def _kernel(
    dtype_out: DTypeLike, neutral: str, combine: str, value: str, **arrays: DTypeLike
) -> ReductionKernel:
    arguments = [VectorArg(dtype, name) for name, dtype in arrays.items()]
    return ReductionKernel(dtype_out, neutral, combine, value, arguments)


def _product(dtype_out: DTypeLike, index: str) -> str:
    ctype = dtype_to_ctype(dtype_out)
    return f"static_cast<{ctype}>(x[{index}]) * static_cast<{ctype}>(y[{index}])"


def _extreme(what: str, dtype: DTypeLike) -> tuple[str, str]:
    """The neutral value and the combining expression. As in C's fmin, a NaN loses."""
    kind = np.dtype(dtype).kind
    if what not in ("min", "max") or kind not in "iuf":
        raise ValueError(
            f"expected 'min' or 'max' of real numbers, got {what!r} of {np.dtype(dtype)}"
        )
    if kind == "f":
        neutral = f"{'-' if what == 'max' else ''}__int_as_float(0x7f800000)"
    else:
        limits = np.iinfo(np.dtype(dtype).name)
        bits = (limits.min if what == "max" else limits.max) % 2**64
        neutral = f"static_cast<{dtype_to_ctype(dtype)}>({bits}ull)"
    return neutral, f"a {'>' if what == 'max' else '<'} b || b != b ? a : b"


def _or(dtype: DTypeLike | None, usual: DTypeLike) -> DTypeLike:
    return usual if dtype is None else dtype


@cache
def get_sum_kernel(dtype_out: DTypeLike | None, dtype_in: DTypeLike) -> ReductionKernel:
    return _kernel(_or(dtype_out, dtype_in), "0", "a + b", "x[i]", x=dtype_in)


@cache
def get_any_kernel(dtype_out: DTypeLike | None, dtype_in: DTypeLike) -> ReductionKernel:
    return _kernel(_or(dtype_out, np.bool_), "0", "a || b", "x[i] != 0", x=dtype_in)


@cache
def get_all_kernel(dtype_out: DTypeLike | None, dtype_in: DTypeLike) -> ReductionKernel:
    return _kernel(_or(dtype_out, np.bool_), "1", "a && b", "x[i] != 0", x=dtype_in)


@cache
def get_dot_kernel(
    dtype_out: DTypeLike | None, dtype_a: DTypeLike | None = None, dtype_b: DTypeLike | None = None
) -> ReductionKernel:
    x, y, total = _dot_dtypes(dtype_out, dtype_a, dtype_b)
    return _kernel(total, "0", "a + b", _product(total, "i"), x=x, y=y)


def _dot_dtypes(out: Any, a: Any, b: Any) -> tuple[DTypeLike, DTypeLike, DTypeLike]:
    """Those of the two arrays and the result, from whichever are given."""
    if out is None and a is None:
        raise ValueError("either dtype_out or dtype_a must be given")
    x = _or(a, out)
    y = _or(b, x)
    return x, y, _or(out, np.result_type(x, y))


@cache
def get_minmax_kernel(what: str, dtype: DTypeLike) -> ReductionKernel:
    return _kernel(dtype, *_extreme(what, dtype), "x[i]", x=dtype)


@cache
def get_subset_sum_kernel(
    dtype_out: DTypeLike | None, dtype_subset: DTypeLike, dtype_in: DTypeLike
) -> ReductionKernel:
    return _kernel(_or(dtype_out, dtype_in), "0", "a + b", "x[at[i]]", at=dtype_subset, x=dtype_in)


@cache
def get_subset_dot_kernel(
    dtype_out: DTypeLike | None,
    dtype_subset: DTypeLike,
    dtype_a: DTypeLike | None = None,
    dtype_b: DTypeLike | None = None,
) -> ReductionKernel:
    x, y, total = _dot_dtypes(dtype_out, dtype_a, dtype_b)
    return _kernel(total, "0", "a + b", _product(total, "at[i]"), at=dtype_subset, x=x, y=y)


@cache
def get_subset_minmax_kernel(
    what: str, dtype: DTypeLike, dtype_subset: DTypeLike
) -> ReductionKernel:
    return _kernel(dtype, *_extreme(what, dtype), "x[at[i]]", at=dtype_subset, x=dtype)
