"""Copies of rectangles and boxes, which are set up field by field and then called."""

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from . import _native
from ._contexts import Context
from ._enums import memory_type
from ._errors import LogicError
from ._memory import to_size

if TYPE_CHECKING:
    from ._cuda_arrays import Array

__all__ = ["Memcpy2D", "Memcpy3D", "Memcpy3DPeer"]


@dataclass
class _End:
    memory_type: int = memory_type(0)
    device: SupportsIndex = 0
    owner: Any = None  # The host's buffer, or the CUDA array.
    x_in_bytes: int = 0
    y: int = 0
    z: int = 0
    lod: int = 0
    pitch: int = 0
    height: int = 0

    def describe(self, routine: str, extents: list[int], is_written: bool) -> list[int]:
        places = [self.x_in_bytes, self.y, self.z, self.lod, self.pitch, self.height]
        x, y, z, level, pitch, height = map(to_size, places)
        width, rows, layers = extents
        if self.memory_type == memory_type.ARRAY:
            address = self.owner.handle
        elif self.owner is None or self.memory_type == memory_type.DEVICE:
            address = operator.index(self.device)
        else:
            address, _ = _native.locate_buffer(self.owner, is_written)
            last_row = (z + layers - 1) * (height or y + rows) + y + rows - 1
            reach = last_row * (pitch or x + width) + x + width
            if all(extents) and address + reach > _end_of_memory(self.owner):
                raise LogicError(
                    f"{routine} failed: invalid argument - the copy spans {reach} bytes, which "
                    "would run past the end of the host's buffer"
                )
        return [self.memory_type, address, x, y, z, level, pitch, height]


def _end_of_memory(buffer: Any) -> float:
    """Programs pass the first row of a larger array, so this is the end of that array."""
    while isinstance(buffer, np.ndarray | memoryview):
        below = buffer.base if isinstance(buffer, np.ndarray) else buffer.obj
        if below is None:
            break
        buffer = below
    if isinstance(buffer, _native.Memory):
        return int(buffer) + buffer._nbytes
    try:
        return sum(_native.locate_buffer(buffer, False))
    except (TypeError, ValueError, BufferError):
        return float("inf")


def _field(side: str, name: str) -> Any:
    return property(
        lambda self: getattr(getattr(self, side), name),
        lambda self, value: setattr(getattr(self, side), name, value),
    )


class _Memcpy:
    def __init__(self) -> None:
        self._src, self._dst = _End(), _End()
        self.width_in_bytes = self.height = 0

    src_memory_type, dst_memory_type = _field("_src", "memory_type"), _field("_dst", "memory_type")
    src_device, dst_device = _field("_src", "device"), _field("_dst", "device")
    src_x_in_bytes, dst_x_in_bytes = _field("_src", "x_in_bytes"), _field("_dst", "x_in_bytes")
    src_y, dst_y = _field("_src", "y"), _field("_dst", "y")
    src_pitch, dst_pitch = _field("_src", "pitch"), _field("_dst", "pitch")

    def set_src_host(self, buffer: object) -> None:
        self._src.memory_type, self._src.owner = memory_type.HOST, buffer

    def set_dst_host(self, buffer: object) -> None:
        self._dst.memory_type, self._dst.owner = memory_type.HOST, buffer

    def set_src_unified(self, buffer: object) -> None:
        self._src.memory_type, self._src.owner = memory_type.UNIFIED, buffer

    def set_dst_unified(self, buffer: object) -> None:
        self._dst.memory_type, self._dst.owner = memory_type.UNIFIED, buffer

    def set_src_array(self, array: "Array") -> None:
        self._src.memory_type, self._src.owner = memory_type.ARRAY, array

    def set_dst_array(self, array: "Array") -> None:
        self._dst.memory_type, self._dst.owner = memory_type.ARRAY, array

    def set_src_device(self, devptr: SupportsIndex) -> None:
        self._src.memory_type, self._src.device = memory_type.DEVICE, operator.index(devptr)

    def set_dst_device(self, devptr: SupportsIndex) -> None:
        self._dst.memory_type, self._dst.device = memory_type.DEVICE, operator.index(devptr)

    def _run(self, routine: str, stream: object, depth: int) -> None:
        if stream is not None:
            routine += "Async"
        extents = [to_size(extent) for extent in (self.width_in_bytes, self.height, depth)]
        ends = (
            self._dst.describe(routine, extents, True),
            self._src.describe(routine, extents, False),
        )
        _native.copy_box(routine, stream, stream is None, *ends, extents)


class Memcpy2D(_Memcpy):
    def __call__(self, stream: object = None, *, aligned: bool = False) -> None:
        """Waits, unless it is given a stream. `aligned`, which may come first, changes nothing."""
        self._run("cuMemcpy2D", None if isinstance(stream, int) else stream, 1)


class Memcpy3D(_Memcpy):
    def __init__(self) -> None:
        super().__init__()
        self.depth = 0

    src_z, dst_z = _field("_src", "z"), _field("_dst", "z")
    src_lod, dst_lod = _field("_src", "lod"), _field("_dst", "lod")
    src_height, dst_height = _field("_src", "height"), _field("_dst", "height")

    def __call__(self, stream: object = None) -> None:
        """Waits, unless it is given a stream."""
        self._run("cuMemcpy3D", stream, self.depth)


class Memcpy3DPeer(Memcpy3D):
    def __init__(self) -> None:
        super().__init__()
        self._contexts: dict[str, Context] = {}

    def set_src_context(self, context: Context) -> None:
        self._contexts["src"] = context

    def set_dst_context(self, context: Context) -> None:
        self._contexts["dst"] = context

    def __call__(self, stream: object = None) -> None:
        if stream is None:
            for context in self._contexts.values():
                context._device.synchronize()
        self._run("cuMemcpy3DPeer", stream, self.depth)
