"""Facts about the platform and the current device."""

import numpy as np

from . import driver
from ._default_context import context_dependent_memoize
from .compiler import SourceModule

__all__ = ["has_double_support", "has_stack", "platform_bits", "sizeof"]


def platform_bits() -> int:
    return 8 * np.dtype(np.intp).itemsize


def has_stack() -> bool:
    return driver.Context.get_device().compute_capability() >= (2, 0)


def has_double_support() -> bool:
    return driver.Context.get_device().compute_capability() >= (1, 3)


@context_dependent_memoize
def sizeof(type_name: str, preamble: str = "") -> int:
    """The size of a C++ type on the device. `preamble` is code that declares it."""
    kernel = (
        f'extern "C" __global__ void cukiln_sizeof(size_t* out) {{ *out = sizeof({type_name}); }}'
    )
    module = SourceModule(f"{preamble}\n{kernel}", no_extern_c=True)
    size = np.empty(1, np.uintp)
    module.get_function("cukiln_sizeof")(driver.Out(size), block=(1, 1, 1))
    return int(size[0])
