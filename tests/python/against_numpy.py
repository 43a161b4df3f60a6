"""Strategies and checks for comparing Arrays with NumPy.

Each new combination of operation, dtypes and layout compiles a kernel, so the tests take a seeded
sample of them. A machine with a GPU has the processors for a larger one.
"""

import ml_dtypes
import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

import cukiln

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
DTYPES = [*map(np.dtype, ["f4", "f8", "f2", "?", "c8", "c16"]), *INTEGERS]

dtypes = st.sampled_from(DTYPES)
seeds = st.integers(0, 2**16)

# The long extents reach the kernels' tiles, and the short ones their edges.
small_shapes = st.lists(st.sampled_from([3, 2, 5, 1, 4, 0]), max_size=4).map(tuple)
large_shapes = st.sampled_from([(9001,), (67, 80), (4100, 3), (2, 4500), (5, 30, 32), (1, 8192)])
shapes = small_shapes | large_shapes


def sampled(examples):
    return settings(
        max_examples=examples * (8 if cukiln.device().is_gpu else 1),
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.explicit, Phase.generate],
    )


def values(shape, dtype, seed=0):
    """Small whole numbers, so that sums are exact in any order."""
    random = np.random.default_rng(seed)
    numbers = random.integers(-3, 4, shape)
    if np.dtype(dtype).kind == "c":
        numbers = numbers + 1j * random.integers(-3, 4, shape)
    return np.asarray(numbers).astype(dtype)


@st.composite
def pairs(draw, shape, dtype):
    """The same view of the same values, on the host and on the device."""
    if draw(st.booleans()):
        host = values(shape, dtype, draw(seeds))
        return host, cukiln.asarray(host)
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, -1, 2])) for _ in shape]
    margins = [draw(st.sampled_from([0, 1, 16])) for _ in shape[:1]] + [0] * len(shape[1:])
    extents = [shape[axis] * abs(steps[k]) + margins[k] for k, axis in enumerate(order)]
    host = values(extents, dtype, draw(seeds))

    def view(whole):
        trimmed = whole[(*(slice(margin, None) for margin in margins), ...)]
        stepped = trimmed[(*(slice(None, None, step) for step in steps), ...)]
        return stepped.transpose(np.argsort(order).tolist())

    return view(host), view(cukiln.asarray(host))


@st.composite
def broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :] if draw(st.booleans()) else shape
    return tuple(extent if draw(st.integers(0, 3)) < 3 else 1 for extent in kept)


def same(array, expected):
    assert isinstance(array, cukiln.Array)
    np.testing.assert_array_equal(array.numpy(), np.asarray(expected), strict=True)


def close(array, expected, ulps=8):
    """Exactly, unless it is of floats."""
    expected = np.asarray(expected)
    if expected.dtype.kind in "biu":
        return same(array, expected)
    assert (array.shape, array.dtype) == (expected.shape, expected.dtype)
    limits = ml_dtypes.finfo(expected.dtype)
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    np.testing.assert_allclose(
        array.numpy().astype(wide),
        expected.astype(wide),
        rtol=(1 if expected.itemsize == 2 else ulps) * float(limits.eps),
        atol=float(limits.tiny),
    )
