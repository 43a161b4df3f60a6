"""The compiled part of this layer, from bindings/pycuda."""

import sys

from cukiln import _core

_core._bind_pycuda(sys.modules[__name__])
