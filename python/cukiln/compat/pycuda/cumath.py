"""Elementwise maths. A result keeps its argument's dtype, even if that is an integer."""

from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import numpy as np

import cukiln

from ._engine import apply, find_leader, promote, require_array, run, to_operand
from ._gpu_array import GPUArray


class _Unary(Protocol):
    def __call__(self, array: GPUArray, out: Any = None, stream: object = None) -> GPUArray: ...


def _unary(name: str, function: Callable[..., object]) -> _Unary:
    def call(array: GPUArray, out: Any = None, stream: object = None) -> GPUArray:
        if isinstance(out, cukiln.Stream) and stream is None:  # Its place before there was `out`.
            out, stream = None, out
        result: GPUArray = apply(
            function, (require_array(name, array),), promote, out, stream, name
        )
        return result

    call.__name__ = call.__qualname__ = name
    return call


fabs = _unary("fabs", cukiln.abs)
ceil = _unary("ceil", cukiln.ceil)
floor = _unary("floor", cukiln.floor)
exp = _unary("exp", cukiln.exp)
log = _unary("log", cukiln.log)
log10 = _unary("log10", cukiln.log10)
sqrt = _unary("sqrt", cukiln.sqrt)
sin = _unary("sin", cukiln.sin)
cos = _unary("cos", cukiln.cos)
tan = _unary("tan", cukiln.tan)
asin = _unary("asin", cukiln.arcsin)
acos = _unary("acos", cukiln.arccos)
atan = _unary("atan", cukiln.arctan)
sinh = _unary("sinh", cukiln.sinh)
cosh = _unary("cosh", cukiln.cosh)
tanh = _unary("tanh", cukiln.tanh)


def fmod(arg: GPUArray, mod: object, stream: object = None) -> GPUArray:
    result: GPUArray = apply(cukiln.fmod, (arg, mod), stream=stream)
    return result


# The parameters and the body of each function that the engine lacks.
_KERNELS = {
    "frexp": ("Real x, Real& y, Real& exponent", "int e; y = frexp(x, &e); exponent = e"),
    "modf": ("Real x, Real& y, Real& whole", "Real w; y = modf(x, &w); whole = w"),
    "ldexp": ("Real x, int exponent, Real& y", "y = ldexp(x, exponent)"),
}


@cache
def _kernel(name: str, dtype: np.dtype[Any]) -> cukiln.Elementwise:
    if dtype not in (np.float32, np.float64):
        raise TypeError(f"{name} takes float32 or float64, not {dtype}")
    preamble = f"using Real = {'float' if dtype == np.float32 else 'double'};"
    return cukiln.Elementwise(*_KERNELS[name], name=f"cumath_{name}", preamble=preamble)


def _split(name: str, array: GPUArray, stream: object) -> tuple[GPUArray, GPUArray]:
    kernel = _kernel(name, require_array(name, array)._contiguous(name).dtype)
    parts = array._new_like_me(), array._new_like_me()
    run(stream, kernel, array, *parts)
    return parts


def frexp(arg: GPUArray, stream: object = None) -> tuple[GPUArray, GPUArray]:
    """The significands, and the exponents as floats."""
    return _split("frexp", arg, stream)


def modf(arg: GPUArray, stream: object = None) -> tuple[GPUArray, GPUArray]:
    """The fractional parts, and the whole parts."""
    return _split("modf", arg, stream)


def ldexp(significand: GPUArray, exponent: Any, stream: object = None) -> GPUArray:
    """An exponent's fraction is dropped."""
    kernel = _kernel("ldexp", require_array("ldexp", significand).dtype)
    if to_operand(exponent) is None:
        require_array("ldexp", exponent)
    leader = find_leader("ldexp", (significand, exponent))
    result: GPUArray = leader._new_like_me(significand.dtype)

    def scale(x: cukiln.Array, power: Any, y: cukiln.Array) -> None:
        kernel(x, power.astype(np.int32) if isinstance(power, cukiln.Array) else int(power), y)

    run(stream, scale, significand, exponent, result)
    return result
