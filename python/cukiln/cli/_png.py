"""Just enough PNG for the demo, which spares every user an imaging library."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray


def encode_png(indices: NDArray[np.uint8], palette: NDArray[np.uint8]) -> bytes:
    """A picture whose pixels index rows of red, green and blue in `palette`."""
    height, width = indices.shape
    bit_depth, indexed_colour = 8, 3
    rows = np.pad(indices, ((0, 0), (1, 0)))  # Each row opens with its filter: 0, for none.
    chunks = [
        (b"IHDR", struct.pack(">IIBBxxx", width, height, bit_depth, indexed_colour)),
        (b"PLTE", palette.tobytes()),
        (b"IDAT", zlib.compress(rows.tobytes())),
        (b"IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks
    )
