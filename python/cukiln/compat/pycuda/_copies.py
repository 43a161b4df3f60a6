"""Copies and fills of linear memory. A host buffer sets a copy's length; fills count elements."""

import operator
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._contexts import Context
from ._host_memory import Array, order_of
from ._memory import DeviceAllocation, mem_alloc, to_size

__all__ = [
    "from_device",
    "from_device_like",
    "memcpy_dtod",
    "memcpy_dtod_async",
    "memcpy_dtoh",
    "memcpy_dtoh_async",
    "memcpy_htod",
    "memcpy_htod_async",
    "memcpy_peer",
    "memcpy_peer_async",
    "memset_d2d8",
    "memset_d2d8_async",
    "memset_d2d16",
    "memset_d2d16_async",
    "memset_d2d32",
    "memset_d2d32_async",
    "memset_d8",
    "memset_d8_async",
    "memset_d16",
    "memset_d16_async",
    "memset_d32",
    "memset_d32_async",
    "to_device",
]

Pointer: TypeAlias = SupportsIndex


def memcpy_htod(dest: Pointer, src: object) -> None:
    _native.upload("cuMemcpyHtoD", None, True, dest, src)


def memcpy_htod_async(dest: Pointer, src: object, stream: object = None) -> None:
    _native.upload("cuMemcpyHtoDAsync", stream, False, dest, src)


def memcpy_dtoh(dest: object, src: Pointer) -> None:
    _native.download("cuMemcpyDtoH", None, True, dest, src)


def memcpy_dtoh_async(dest: object, src: Pointer, stream: object = None) -> None:
    _native.download("cuMemcpyDtoHAsync", stream, False, dest, src)


def memcpy_dtod(dest: Pointer, src: Pointer, size: int) -> None:
    _native.copy("cuMemcpyDtoD", None, _is_host_visible(dest), dest, src, to_size(size))


def memcpy_dtod_async(dest: Pointer, src: Pointer, size: int, stream: object = None) -> None:
    _native.copy("cuMemcpyDtoDAsync", stream, False, dest, src, to_size(size))


def memcpy_peer(
    dest: Pointer,
    src: Pointer,
    size: int,
    dest_context: Context | None = None,
    src_context: Context | None = None,
) -> None:
    """Comes after the work queued on both devices. The addresses say which those are."""
    for context in dest_context, src_context:
        if context is not None:
            context._device.synchronize()
    _native.copy("cuMemcpyPeer", None, True, dest, src, to_size(size))


def memcpy_peer_async(
    dest: Pointer,
    src: Pointer,
    size: int,
    dest_context: Context | None = None,
    src_context: Context | None = None,
    stream: object = None,
) -> None:
    _native.copy("cuMemcpyPeerAsync", stream, False, dest, src, to_size(size))


def to_device(bf_obj: object) -> DeviceAllocation:
    memory = mem_alloc(_native.locate_buffer(bf_obj, False)[1])
    memcpy_htod(memory, bf_obj)
    return memory


def from_device(
    devptr: Pointer, shape: Any, dtype: DTypeLike, order: Literal["C", "F"] = "C"
) -> Array:
    array = np.empty(shape, dtype, order)
    memcpy_dtoh(array, devptr)
    return array


def from_device_like(devptr: Pointer, other_ary: Array) -> Array:
    return from_device(devptr, other_ary.shape, other_ary.dtype, order_of(other_ary))


def _is_host_visible(dest: Pointer) -> bool:
    """The driver's plain copies and fills wait only if the host could see them unfinished."""
    return type(dest) is not DeviceAllocation and _native.is_host_visible(dest)


class _Memset:
    """The four fills for one size of element."""

    def __init__(self, size: Literal[1, 2, 4]) -> None:
        self._size, self._bits = size, 8 * size

    def row(self, dest: Pointer, data: int, size: int) -> None:
        self._fill("D{}", None, _is_host_visible(dest), dest, data, size)

    def row_async(self, dest: Pointer, data: int, size: int, stream: object = None) -> None:
        self._fill("D{}Async", stream, False, dest, data, size)

    def rows(self, dest: Pointer, pitch: int, data: int, width: int, height: int) -> None:
        self._fill("D2D{}", None, _is_host_visible(dest), dest, data, width, to_size(pitch), height)

    def rows_async(
        self, dest: Pointer, pitch: int, data: int, width: int, height: int, stream: object = None
    ) -> None:
        self._fill("D2D{}Async", stream, False, dest, data, width, to_size(pitch), height)

    def _fill(
        self,
        name: str,
        stream: object,
        wait: bool,
        dest: Pointer,
        data: int,
        width: int,
        pitch: int | None = None,
        height: int = 1,
    ) -> None:
        routine, value, end = (
            f"cuMemset{name.format(self._bits)}",
            operator.index(data),
            1 << self._bits,
        )
        if not -end // 2 <= value < end:
            raise OverflowError(f"{routine}: {value} does not fit in {self._bits} bits")
        extent = to_size(width), pitch, to_size(height)
        _native.fill(routine, stream, wait, dest, value % end, self._size, *extent)


_d8, _d16, _d32 = _Memset(1), _Memset(2), _Memset(4)
memset_d8, memset_d16, memset_d32 = _d8.row, _d16.row, _d32.row
memset_d8_async, memset_d16_async, memset_d32_async = _d8.row_async, _d16.row_async, _d32.row_async
memset_d2d8, memset_d2d16, memset_d2d32 = _d8.rows, _d16.rows, _d32.rows
memset_d2d8_async, memset_d2d16_async = _d8.rows_async, _d16.rows_async
memset_d2d32_async = _d32.rows_async
