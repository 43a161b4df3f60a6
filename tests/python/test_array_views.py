"""Views, assignment, transfers and exchange of arrays with any strides."""

import copy
import gc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import cukiln
from against_numpy import dtypes, pairs, same, sampled, shapes, small_shapes, values

GRID = np.arange(24, dtype=np.int32).reshape(4, 6)


def offset(view, whole):
    address = lambda a: a.address if isinstance(a, cukiln.Array) else a.ctypes.data  # noqa: E731
    return address(view) - address(whole)


def same_view(array, host, whole_array, whole_host):
    same(array, host)
    assert array.is_contiguous == host.flags.c_contiguous
    if host.size:
        assert offset(array, whole_array) == offset(host, whole_host)
        moving = [axis for axis, extent in enumerate(host.shape) if extent > 1]
        assert [array.strides[k] for k in moving] == [host.strides[k] for k in moving]


@sampled(150)
@given(st.data(), small_shapes)
def test_indexing(data, shape):
    host, array = data.draw(pairs(shape, "i4"))
    key = data.draw(basic_indices(shape, allow_newaxis=True))
    parts = key if isinstance(key, tuple) else (key,)
    expected = host[parts if ... in parts else (*parts, ...)]
    same_view(array[key], expected, array, host)


@sampled(150)
@given(st.data(), small_shapes)
def test_reshape_copies_only_when_numpy_does(data, shape):
    host, array = data.draw(pairs(shape, "i4"))
    factors = [f for extent in shape for f in ([2, 2] if extent == 4 else [extent])] + [1]
    factors = data.draw(st.permutations(factors))
    cut = data.draw(st.integers(0, len(factors)))
    wanted = (*factors[:cut], -1 if host.size else 0)
    if np.shares_memory(host.reshape(wanted), host):
        same_view(array.reshape(wanted), host.reshape(wanted), array, host)
    same(array.reshape(*wanted), host.reshape(wanted))
    same(array.ravel(), host.ravel())
    same_view(array.squeeze(), host.squeeze(), array, host)
    same_view(array.T, host.T, array, host)


@sampled(25)
@given(st.data(), shapes, dtypes)
def test_strided_transfers(data, shape, dtype):
    host, array = data.draw(pairs(shape, dtype))
    same(array, host)
    same(array.copy(), host)
    fresh, _ = data.draw(pairs(shape, dtype))
    array.upload(fresh)
    np.testing.assert_array_equal(array.download(host), fresh)


@sampled(100)
@given(st.data(), st.sampled_from([(40,), (6, 6), (9000,)]))
def test_assignment_between_overlapping_views(data, shape):
    host = np.arange(np.prod(shape), dtype="i4").reshape(shape)
    array = cukiln.asarray(host)

    def window():
        starts = [data.draw(st.integers(0, extent // 2)) for extent in shape]
        key = tuple(slice(start, start + extent // 2) for start, extent in zip(starts, shape))  # noqa: B905
        step, turn = data.draw(st.sampled_from([1, -1])), data.draw(st.booleans())
        return lambda a: (a[key].T if turn else a[key])[::step]

    target, source = window(), window()
    operator = data.draw(st.sampled_from(["assign", "add"]))
    for a in (host, array):
        if operator == "assign":
            target(a)[...] = source(a)
        else:
            target(a).__iadd__(source(a))
    same(array, host)


def test_assignment_broadcasts_and_converts():
    host, array = GRID.copy(), cukiln.asarray(GRID)
    for a, wrap in ((host, np.asarray), (array, cukiln.asarray)):
        a[0] = 7.9
        a[1:, ::2] = [1, 2, 3]
        a[-1, None] = wrap(np.full((1, 1, 1, 6), -2.5))
        a[1:3, 1] += 100
        a[2, 2:4].fill(0)
    same(array, host)


def test_views_as_other_dtypes():
    host = values((3, 4), "c8")
    array = cukiln.asarray(host)
    for dtype in ("f4", "u1", "c16", "i8", [("re", "f4"), ("im", "f4")]):
        same(array[::2].view(dtype), host[::2].view(dtype))
    array.real[0], host.real[0] = 9, 9
    array.imag[:, 1], host.imag[:, 1] = -9, -9
    same(array, host)
    same(array.real.imag, host.real.imag)


def test_misaligned_elements_are_copied_but_not_computed_with():
    host = np.arange(17, dtype=np.uint8)
    odd = cukiln.asarray(host)[1:].view("i4")
    with pytest.raises(cukiln.ArgumentError, match="multiples of 4 bytes"):
        odd + 1
    same(odd[::-1].copy() + 1, host[1:].view("i4")[::-1] + 1)


def test_records_keep_their_fields():
    host = np.array([(k, k / 2, -k) for k in range(6)], "i2,f8,i1")
    array = cukiln.asarray(host)
    array[0] = host[0] = (7, 8, 9)
    same(array[::-2], host[::-2])
    same(array.reshape(2, 3).T.copy(), host.reshape(2, 3).T)
    same(array.take([5, 0]), host.take([5, 0]))
    same(cukiln.concatenate([array, array[:1]]), np.concatenate([host, host[:1]]))
    same(cukiln.zeros_like(array), np.zeros_like(host))
    with pytest.raises(cukiln.ArgumentError, match="but the other's is"):
        array[:] = cukiln.zeros(6, "f8,i2,i1")
    with pytest.raises(cukiln.ArgumentError, match="but the other's is"):
        cukiln.asarray(cukiln.zeros(6, "M8[D]"), "M8[s]")


def test_many_axes():
    host = values((2,) * 9, "i4")
    same(cukiln.asarray(host).T + 1, host.T + 1)


def test_iteration_and_python_numbers():
    array = cukiln.asarray(GRID)
    assert [[int(x) for x in row] for row in array] == GRID.tolist()
    assert (array[1, 2].item(), float(array[1, 2:3]), complex(array[0, 1])) == (8, 8.0, 1 + 0j)
    assert (bool(array[0, 0]), bool(array[0, 1])) == (False, True)
    assert (f"{array[1, 2]:04d}", f"{array}") == (f"{GRID[1, 2]:04d}", repr(array))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_pythons_copies_share_nothing(duplicate):
    array = cukiln.asarray(GRID)
    other = duplicate(array.T)
    array.fill(0)
    same(other, GRID.T)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda a: a[4], "index 4 is out of range for axis 0"),
        (lambda a: a[0, -7], "index -7 is out of range for axis 1"),
        (lambda a: a[2**70], "out of range"),
        (lambda a: a[0, 0, 0], "3 indices for a 2-d array"),
        (lambda a: a[..., ...], "one ellipsis"),
        (lambda a: a[[0, 1]], "has list.*take"),
        (lambda a: a[a], "mask"),
        (lambda a: a[True], "has bool"),
        (lambda a: a[1.0], "has float"),
    ],
)
def test_bad_indices_are_index_errors(mistake, message):
    with pytest.raises(IndexError, match=message) as caught:
        mistake(cukiln.asarray(GRID))
    assert isinstance(caught.value, cukiln.ArgumentError)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda a: a.reshape(5, -1), r"shape \(4, 6\) cannot take the shape \(5, -1\)"),
        (lambda a: a.reshape(-1, -1), "negative"),
        (lambda a: a.transpose(0, 0), "axis 0 is given twice"),
        (lambda a: a.transpose(0), "2 axes, but 1"),
        (lambda a: a.squeeze(1), "extent 6"),
        (lambda a: a.T.view("i2"), "last axis must be contiguous"),
        (lambda a: a.view("c16"), "24 bytes"),
        (lambda a: a.fill([1, 2]), r"\(2,\) cannot be broadcast to \(4, 6\)"),
        (lambda a: a.fill(2**31), "2147483648 does not fit in int32"),
        (lambda a: cukiln.broadcast_to(a[0], (4, 6)).fill(1), "read-only"),
        (lambda a: bool(a), "any or all"),
        (lambda a: a @ a, "no linear algebra"),
    ],
)
def test_refusals_change_nothing(mistake, message):
    array = cukiln.asarray(GRID)
    with pytest.raises(cukiln.ArgumentError, match=message):
        mistake(array)
    same(array, GRID)


def test_a_launch_takes_only_contiguous_views(saxpy):
    array = cukiln.ones((4, 6), "f4")
    saxpy[1, 6](2, array[0], array[2], 6)
    same(array[:, 0], np.float32([1, 1, 3, 1]))
    for view, message in ((array.T, "transposed"), (array[:, ::2], "gaps")):
        with pytest.raises(cukiln.ArgumentError, match=message):
            saxpy[1, 6](2, view, view, 6)


def test_strided_host_memory_is_shared_through_dlpack():
    host = GRID.copy()
    array = cukiln.from_dlpack(host[::-1, 1::2])
    same(array.T[1:], host[::-1, 1::2].T[1:])
    array[0].upload([-1, -2, -3])
    assert host[3].tolist() == [18, -1, 20, -2, 22, -3]
    with pytest.raises(cukiln.ArgumentError, match="host memory.*asarray"):
        array + 1
    same(cukiln.asarray(array) + 1, host[::-1, 1::2] + 1)


@pytest.mark.cpu_only
def test_views_export_through_dlpack():
    array = cukiln.asarray(GRID)
    shared = np.from_dlpack(array[::-1, 1::2].T)
    np.testing.assert_array_equal(shared, GRID[::-1, 1::2].T)
    shared[0, 0] = -1
    assert array[3, 1].item() == -1


def test_an_address_is_wrapped_with_its_owner():
    owner = cukiln.asarray(GRID)
    alive = weakref.ref(owner)
    view = cukiln._core._wrap_address(owner.address + 4, (3, 2), "i4", (8, 24), owner)[1:]
    del owner
    gc.collect()
    same(view + 0, GRID[:2, 1::2].T[1:])
    same(view._strided((2,), (-4,), 4), np.int32([4, 3]))
    del view
    assert alive() is None
