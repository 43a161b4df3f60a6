"""CUDA arrays: opaque memory for textures, which other libraries read through `handle`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._boxes import Memcpy2D, Memcpy3D
from ._enums import array3d_flags, array_format
from ._errors import LogicError
from ._memory import to_size

__all__ = [
    "Array",
    "ArrayDescriptor",
    "ArrayDescriptor3D",
    "dtype_to_array_format",
    "gpuarray_to_array",
    "make_multichannel_2d_array",
    "matrix_to_array",
    "memcpy_atoa",
    "memcpy_atod",
    "memcpy_atoh",
    "memcpy_dtoa",
    "memcpy_htoa",
    "np_to_array",
    "py_memcpy_atoh",
    "py_memcpy_htoa",
]

_FORMATS = {
    "uint8": array_format.UNSIGNED_INT8,
    "uint16": array_format.UNSIGNED_INT16,
    "uint32": array_format.UNSIGNED_INT32,
    "int8": array_format.SIGNED_INT8,
    "int16": array_format.SIGNED_INT16,
    "int32": array_format.SIGNED_INT32,
    "float16": array_format.HALF,
    "float32": array_format.FLOAT,
}


@dataclass
class ArrayDescriptor:
    width: int = 0
    height: int = 0
    format: int = array_format(0)
    num_channels: int = 0


@dataclass
class ArrayDescriptor3D(ArrayDescriptor):
    depth: int = 0
    flags: int = 0


class Array:
    def __init__(self, descriptor: ArrayDescriptor) -> None:
        shape = self._descriptor = ArrayDescriptor3D(**vars(descriptor))
        shape.format = array_format(shape.format)
        extents = [to_size(extent) for extent in (shape.width, shape.height, shape.depth)]
        self._memory = _native.create_array(
            _native.Memory, extents, shape.format, shape.num_channels, shape.flags
        )

    @property
    def handle(self) -> int:
        if self._memory._is_released:
            raise LogicError("array::handle failed: invalid resource handle - it has been freed")
        return int(self._memory)

    def free(self) -> None:
        if not self._memory._is_released:
            self._memory._release("array::free")

    def get_descriptor(self) -> ArrayDescriptor:
        shape = self._descriptor
        return ArrayDescriptor(shape.width, shape.height, shape.format, shape.num_channels)

    def get_descriptor_3d(self) -> ArrayDescriptor3D:
        return replace(self._descriptor)


def dtype_to_array_format(dtype: DTypeLike) -> array_format:
    found: array_format | None = _FORMATS.get(np.dtype(dtype).name)
    if found is None:
        raise TypeError(f"cannot convert dtype '{np.dtype(dtype)}' to array format")
    return found


def _element_of(dtype: np.dtype[Any]) -> dict[str, int]:
    """Doubles and complex numbers have no format, so they are kept as groups of 32-bit words."""
    if dtype.name in ("float64", "complex64", "complex128"):
        return {"format": array_format.SIGNED_INT32, "num_channels": dtype.itemsize // 4}
    return {"format": dtype_to_array_format(dtype), "num_channels": 1}


def _filled(descriptor: ArrayDescriptor3D, source: Any, element_size: int) -> Array:
    array, copy = Array(descriptor), Memcpy3D()
    if isinstance(source, np.ndarray):
        copy.set_src_host(source)
    else:
        copy.set_src_device(source.ptr)
    copy.set_dst_array(array)
    copy.width_in_bytes = copy.src_pitch = descriptor.width * element_size
    copy.height = copy.src_height = descriptor.height
    copy.depth = max(descriptor.depth, 1)
    copy()
    return array


def _slowest_axis_first(array: NDArray[Any], order: str) -> NDArray[Any]:
    if order.upper() not in ("C", "F"):
        raise LogicError("order must be either F or C")
    return np.ascontiguousarray(array if order.upper() == "C" else array.T)


def matrix_to_array(matrix: NDArray[Any], order: str, allow_double_hack: bool = False) -> Array:
    matrix = _slowest_axis_first(matrix, order)
    if not allow_double_hack:
        dtype_to_array_format(matrix.dtype)
    height, width = matrix.shape
    descriptor = ArrayDescriptor3D(width, height, **_element_of(matrix.dtype))
    return _filled(descriptor, matrix, matrix.itemsize)


def make_multichannel_2d_array(ndarray: NDArray[Any], order: str) -> Array:
    """The axes are (height, width, channels) in C order, and the reverse in Fortran order."""
    image = _slowest_axis_first(ndarray, order)
    height, width, channels = image.shape
    descriptor = ArrayDescriptor3D(width, height, dtype_to_array_format(image.dtype), channels)
    return _filled(descriptor, image, channels * image.itemsize)


def np_to_array(nparray: Any, order: str, allowSurfaceBind: bool = False) -> Array:
    """The last axis gives the width, and the memory is copied as it lies."""
    if order not in ("C", "F"):
        raise LogicError("order must be either F or C")
    if len(nparray.shape) not in (2, 3):
        raise LogicError("a CUDA array is made from 2 or 3 dimensions")
    if not nparray.flags.forc:
        raise ValueError("the array is not contiguous")
    *layers, height, width = nparray.shape
    descriptor = ArrayDescriptor3D(width, height, depth=sum(layers), **_element_of(nparray.dtype))
    if allowSurfaceBind:
        descriptor.flags = array3d_flags.SURFACE_LDST | (0 if layers else array3d_flags.LAYERED)
        descriptor.depth = max(descriptor.depth, 1)
    return _filled(descriptor, nparray, nparray.dtype.itemsize)


def gpuarray_to_array(gpuarray: Any, order: str, allowSurfaceBind: bool = False) -> Array:
    return np_to_array(gpuarray, order, allowSurfaceBind)


def _copy_row(
    routine: str,
    size: int,
    dest: tuple[Callable[[Memcpy2D, Any], None], object, int],
    src: tuple[Callable[[Memcpy2D, Any], None], object, int],
) -> None:
    """Each end is how to set it, what it is, and its offset in bytes."""
    copy = Memcpy2D()
    for set_end, memory, _ in dest, src:
        set_end(copy, memory)
    copy.dst_x_in_bytes, copy.src_x_in_bytes = dest[2], src[2]
    copy.width_in_bytes, copy.height = size, 1
    copy._run(routine, None, 1)


_TO_ARRAY, _FROM_ARRAY = Memcpy2D.set_dst_array, Memcpy2D.set_src_array


def memcpy_htoa(ary: Array, index: int, src: object) -> None:
    size = _native.locate_buffer(src, False)[1]
    _copy_row("cuMemcpyHtoA", size, (_TO_ARRAY, ary, index), (Memcpy2D.set_src_host, src, 0))


def memcpy_atoh(dest: object, ary: Array, index: int) -> None:
    size = _native.locate_buffer(dest, True)[1]
    _copy_row("cuMemcpyAtoH", size, (Memcpy2D.set_dst_host, dest, 0), (_FROM_ARRAY, ary, index))


def memcpy_dtoa(ary: Array, index: int, src: SupportsIndex, len: int) -> None:
    _copy_row("cuMemcpyDtoA", len, (_TO_ARRAY, ary, index), (Memcpy2D.set_src_device, src, 0))


def memcpy_atod(dest: SupportsIndex, ary: Array, index: int, len: int) -> None:
    _copy_row("cuMemcpyAtoD", len, (Memcpy2D.set_dst_device, dest, 0), (_FROM_ARRAY, ary, index))


def memcpy_atoa(dest: Array, dest_index: int, src: Array, src_index: int, len: int) -> None:
    _copy_row("cuMemcpyAtoA", len, (_TO_ARRAY, dest, dest_index), (_FROM_ARRAY, src, src_index))


py_memcpy_htoa, py_memcpy_atoh = memcpy_htoa, memcpy_atoh
