"""Copies between a GPUArray and NumPy, in any two layouts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import cukiln

from . import _copies, _engine, _native
from ._host_memory import pagelocked_empty
from ._strided import Strided, axes_by_stride, strides_like


def to_host_array(name: str, values: object) -> NDArray[Any]:
    if isinstance(values, Strided):
        raise TypeError(
            f"{name}: expected a NumPy array, got a GPUArray. Use copy(), or a[...] = b."
        )
    return np.asarray(values)


def host_array_like(array: Strided, pagelocked: bool) -> NDArray[Any]:
    allocate = pagelocked_empty if pagelocked else np.empty
    if array.flags.forc:
        return allocate(array.shape, array.dtype, array._order)
    memory = allocate(array.size, array.dtype)
    return np.ndarray(array.shape, array.dtype, memory, 0, strides_like(array, array.itemsize))


def _lie_alike(array: Strided, host: NDArray[Any]) -> bool:
    ours, theirs = array.flags, host.flags
    if array.shape != host.shape:  # There are no axes to match, so the bytes go as they lie.
        return ours.forc and theirs.forc
    return (ours.c_contiguous and theirs.c_contiguous) or (
        ours.f_contiguous and theirs.f_contiguous
    )


def pointer_of(array: Strided) -> Any:
    """An allocation knows its size, and whether it has been freed."""
    return array.gpudata if isinstance(array.gpudata, _native.Memory) else array.ptr


def _require_same_size(name: str, array: Strided, host: NDArray[Any]) -> None:
    if array.size != host.size:
        raise ValueError(
            f"{name}: ary and self must be the same size, but their shapes are {host.shape} and "
            f"{array.shape}"
        )


def _rearranging(
    transfer: Any, array: Strided, host: NDArray[Any], stream: object, wait: bool
) -> None:
    """Follows the host's order, which leaves any reordering to the device."""
    axes = tuple(axes_by_stride(host))
    _engine.run(stream, transfer, array.transpose(axes), host.transpose(axes), wait=wait)


def upload(array: Strided, values: object, stream: object, wait: bool) -> None:
    host = to_host_array("set", values)
    _require_same_size("set", array, host)
    if host.dtype != array.dtype:
        raise ValueError(
            f"set: ary and self must have the same dtype, but they have {host.dtype} and "
            f"{array.dtype}"
        )
    if array.size == 0:
        return
    if not _lie_alike(array, host):
        _rearranging(cukiln.Array.upload, array, host.reshape(array.shape), stream, wait)
    elif wait and stream is None:
        _copies.memcpy_htod(pointer_of(array), host)
    else:
        _copies.memcpy_htod_async(pointer_of(array), host, stream)
        if wait:
            _engine.to_stream(stream).synchronize()


def download(array: Strided, host: NDArray[Any], stream: object, wait: bool) -> None:
    if not isinstance(host, np.ndarray):
        raise TypeError(f"get: ary must be a NumPy array, not {type(host).__name__}")
    _require_same_size("get", array, host)
    if host.dtype != array.dtype:
        raise TypeError(
            f"get: self and ary must have the same dtype, but they have {array.dtype} and "
            f"{host.dtype}"
        )
    if array.size == 0:
        return
    if not _lie_alike(array, host):
        if host.shape == array.shape:
            _rearranging(cukiln.Array.download, array, host, stream, wait)
        else:
            host[...] = _engine.run(stream, cukiln.Array.numpy, array).reshape(host.shape)
    elif wait and stream is None:
        _copies.memcpy_dtoh(host, pointer_of(array))
    else:
        _copies.memcpy_dtoh_async(host, pointer_of(array), stream)
        if wait:
            _engine.to_stream(stream).synchronize()
