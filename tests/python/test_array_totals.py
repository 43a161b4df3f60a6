"""Reductions, scans, take, put and concatenate, against NumPy's."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import valid_tuple_axes

import cukiln
from against_numpy import BFLOAT16, dtypes, pairs, same, sampled, shapes, small_shapes, values


def axes_of(shape):
    return st.none() | st.integers(-len(shape), len(shape) - 1) if shape else st.none()


@sampled(45)
@given(st.data(), shapes, dtypes, st.sampled_from(["sum", "min", "max", "any", "all"]))
def test_reductions(data, shape, dtype, name):
    host, array = data.draw(pairs(shape, dtype))
    axis = data.draw(axes_of(shape) | valid_tuple_axes(len(shape)))
    options = {"axis": axis, "keepdims": data.draw(st.booleans())}
    try:
        expected = getattr(host, name)(**options)
    except ValueError:
        with pytest.raises(cukiln.ArgumentError, match="has no elements"):
            getattr(array, name)(**options)
    else:
        same(getattr(array, name)(**options), expected)


@pytest.mark.parametrize(
    "shape",
    [(1, 300_001), (300_001, 1), (3, 70_000), (70_000, 3), (2100, 40), (40, 2100), (9000, 9)],
)
def test_sums_and_running_sums_along_each_axis(shape):
    host = values(shape, "i4")
    array = cukiln.asarray(host)
    for axis in (0, 1):
        same(array.sum(axis, dtype="i4"), host.sum(axis, dtype="i4"))
        same(array.cumsum(axis, dtype="i4"), host.cumsum(axis, dtype="i4"))


@sampled(20)
@given(st.data(), shapes, dtypes)
def test_cumsum(data, shape, dtype):
    host, array = data.draw(pairs(shape, dtype))
    axis = data.draw(axes_of(shape))
    same(cukiln.cumsum(array, axis), np.cumsum(host, axis))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_nan_wins(dtype):
    host = values(5000, dtype)
    host[4321] = np.nan
    for name in ("min", "max"):
        assert np.isnan(getattr(cukiln, name)(host).item())


def test_floats_are_summed_accurately_and_the_same_every_time():
    count = 2**24 if cukiln.device().is_gpu else 2**20
    host = np.random.default_rng(0).random(count, "f4")
    array = cukiln.asarray(host)
    total, running = array.sum().item(), array.cumsum().numpy()
    assert total == pytest.approx(math.fsum(host), rel=1e-6)
    np.testing.assert_allclose(running, host.cumsum(dtype="f8"), rtol=2e-6)
    for _ in range(5):
        assert array.sum().item() == total
        same(array.cumsum(), running)


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
def test_16_bit_floats_are_summed_in_32(dtype):
    same(cukiln.ones(4096, dtype).sum(), np.array(4096, dtype))


def test_out_may_be_strided_wider_or_the_input():
    host = values((6, 6), "i4")
    array, wide = cukiln.asarray(host), cukiln.zeros(6, "f8")
    assert array.max(1, out=wide) is wide
    same(wide, host.max(1).astype("f8"))
    same(array.any(0, dtype="i4"), host.any(0).astype("i4"))
    for a in (host, array):
        a.sum(0, out=a[:, 2])
        a.cumsum(1, out=a)
        a[:-1].cumsum(0, out=a[1:])
    same(array, host)


@pytest.mark.parametrize(("x_type", "y_type"), [("f4", "f4"), ("i1", "c8"), ("?", "?")])
def test_dot(x_type, y_type):
    x, y = values(10_001, x_type), values(10_001, y_type, seed=1)
    same(cukiln.dot(x, cukiln.asarray(y)[::-1]), np.dot(x, y[::-1]))


@sampled(20)
@given(
    st.data(), small_shapes.filter(all), small_shapes, st.sampled_from(["raise", "wrap", "clip"])
)
def test_take_and_put(data, shape, index_shape, mode):
    host, array = data.draw(pairs(shape, "i4"))
    axis = data.draw(axes_of(shape))
    extent = host.size if axis is None else shape[axis]
    indices = values(index_shape, "i8") * 3
    if mode == "raise":
        indices = np.asarray(indices % (2 * extent) - extent)
    same(array.take(cukiln.asarray(indices), axis, mode=mode), host.take(indices, axis, mode=mode))

    places = np.arange(0, host.size, 2) - (host.size if mode != "clip" else 0)
    array.put(cukiln.asarray(places), [7, 8], mode)
    host.put(places, [7, 8], mode)
    same(array, host)


def test_take_and_put_read_what_they_overwrite_first():
    host = np.random.default_rng(0).permutation(5000).astype("u2")
    array = cukiln.asarray(host)
    array.take(array, out=array)
    host = host.take(host)
    array.put(array, array[::-1])
    host.put(host.copy(), host[::-1].copy())
    same(array, host)


@pytest.mark.parametrize("call", ["a.take(wrong)", "a.put(wrong, 1)"])
def test_a_device_index_out_of_range_is_a_fault(python, call):
    result = python(f"""
        import cukiln
        a, wrong = cukiln.zeros(5), cukiln.asarray([0, -6])
        {call}
        cukiln.synchronize()""")
    assert "KernelFault" in result.stderr
    assert "index_is_in_range" in result.stdout + result.stderr


@sampled(12)
@given(st.data(), small_shapes.filter(len), dtypes, dtypes)
def test_concatenate(data, shape, first_type, second_type):
    axis = data.draw(axes_of(shape))
    other = list(shape)
    other[axis or 0] += 2
    parts = [data.draw(pairs(shape, first_type)), data.draw(pairs(tuple(other), second_type))]
    host, arrays = zip(*parts, strict=True)
    same(cukiln.concatenate(arrays, axis), np.concatenate(host, axis))


def test_concatenate_into_its_own_parts():
    array = cukiln.arange(6)
    cukiln.concatenate([array[4:], array[:4]], out=array)
    same(array, np.roll(np.arange(6), 2))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda a: a.sum(2), "sum: there is no axis 2 in a 2-d array"),
        (lambda a: a.sum((0, -2)), "axis 0 is given twice"),
        (lambda a: a.sum(0, out=a[0, :2]), r"the result has shape \(3,\), but out has \(2,\)"),
        (lambda a: a.cumsum(out=a), r"the result has shape \(6,\)"),
        (lambda a: a.dot(a), "two vectors.*linear algebra"),
        (lambda a: a[0].dot(a[:, 0]), "3 and 2 elements"),
        (lambda a: a.take([0, 6]), "index 6 is out of range for an extent of 6"),
        (lambda a: a.put(-7, 1), "index -7 is out of range"),
        (lambda a: a.take([0.5]), "must be integers"),
        (lambda a: a[:0].take(cukiln.asarray([0]), mode="wrap"), "the extent is 0"),
        (lambda a: a.take([0], mode="nearest"), "nearest"),
        (lambda a: cukiln.concatenate([a, a.T]), r"\(2, 3\) and \(3, 2\) differ outside axis 0"),
        (lambda a: cukiln.concatenate([]), "no arrays"),
        (lambda a: cukiln.arange(0, 1, 0), "step cannot be 0"),
    ],
)
def test_refusals(mistake, message):
    with pytest.raises(cukiln.ArgumentError, match=message):
        mistake(cukiln.zeros((2, 3)))
