"""Ready-made operators, for float32, float16, bfloat16 and float64."""

from typing import Any, Literal

from cukiln import _op
from cukiln._core import ArgumentError, _Op
from cukiln._op import Op

__all__ = ["add_scalar", "gelu"]

_GELU = {form: Op._of(_Op.gelu(False, form == "tanh")) for form in ("none", "tanh")}
_BIAS_GELU = {form: Op._of(_Op.gelu(True, form == "tanh")) for form in ("none", "tanh")}
_ADD_SCALAR = Op._of(_Op.add_scalar())


def gelu(x: Any, bias: Any = None, approximate: Literal["none", "tanh"] = "none") -> Any:
    """The Gaussian error linear unit of `x`, or of `x + bias`, in one pass."""
    if approximate not in ("none", "tanh"):
        raise ArgumentError(f'gelu: approximate is "none" or "tanh", but got {approximate!r}')
    # Going round Op.__call__ saves a frame, which counts in a race with an engine's own GELU.
    if bias is None:
        return _op._call(_GELU[approximate], (x,), {})[0]
    if isinstance(bias, str):
        raise ArgumentError(f"gelu: the second argument is the bias. Write approximate={bias!r}.")
    return _op._call(_BIAS_GELU[approximate], (x, bias), {})[0]


def add_scalar(x: Any, scalar: float) -> Any:
    """`x + scalar`."""
    return _ADD_SCALAR(x, scalar=scalar)
