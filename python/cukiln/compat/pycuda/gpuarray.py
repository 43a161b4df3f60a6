"""`pycuda.gpuarray`, gathered from a private module for each of its topics."""

# ruff: noqa: F403

from ._array_creation import *
from ._array_selection import *
from ._array_totals import *
from ._engine import promote as _get_common_dtype  # noqa: F401  # Libraries use it.
from ._gpu_array import GPUArray as GPUArray
from ._strided import splay as splay
from ._vec import vec as vec
