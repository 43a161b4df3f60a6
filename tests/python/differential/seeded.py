"""Random numbers that depend only on their seed. NumPy's may change between its versions."""

import hashlib
import math

import numpy as np


def words(seed, shape):
    count = math.prod(np.atleast_1d(shape))
    stream = hashlib.shake_128(seed.encode()).digest(8 * count)
    return np.frombuffer(stream, "<u8").reshape(shape).copy()


def integers(seed, shape, below, dtype=np.int32):
    return (words(seed, shape) % np.uint64(below)).astype(dtype)


def reals(seed, shape, low=-1.0, high=1.0, dtype=np.float32):
    fractions = (words(seed, shape) >> np.uint64(11)) / 2.0**53
    return (low + (high - low) * fractions).astype(dtype)
