"""Registers `torch.ops.cukiln.op`, the one PyTorch operator that stands for every `cukiln.Op`.

Calling an operator on tensors imports this. A process that only loads saved programs must do so
itself, before it loads them.
"""

from cukiln import _op
from cukiln.engines import _packages

_packages.require("torch")

from cukiln.engines import _torch  # noqa: E402

__all__: list[str] = []

_call = _op._call = _torch.call
