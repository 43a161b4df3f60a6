"""Default contexts, memory pools, occupancy and C types."""

from ._c_arguments import Argument, ScalarArg, VectorArg, get_arg_type, parse_c_arg
from ._default_context import (
    clear_context_caches,
    context_dependent_memoize,
    get_default_device,
    init_cuda_context_fixture,
    make_default_context,
    mark_cuda_test,
)
from ._dtypes import dtype_to_ctype, get_or_register_dtype, register_dtype
from ._occupancy import DeviceData, OccupancyRecord
from ._pools import (
    DebugMemoryPool,
    DeviceMemoryPool,
    PageLockedAllocator,
    PageLockedMemoryPool,
    PooledDeviceAllocation,
    bitlog2,
)

__all__ = [
    "Argument",
    "DebugMemoryPool",
    "DeviceData",
    "DeviceMemoryPool",
    "OccupancyRecord",
    "PageLockedAllocator",
    "PageLockedMemoryPool",
    "PooledDeviceAllocation",
    "ScalarArg",
    "VectorArg",
    "bitlog2",
    "clear_context_caches",
    "context_dependent_memoize",
    "dtype_to_ctype",
    "get_arg_type",
    "get_default_device",
    "get_or_register_dtype",
    "init_cuda_context_fixture",
    "make_default_context",
    "mark_cuda_test",
    "parse_c_arg",
    "register_dtype",
]
