"""GPUArray's quirks, and what PyCUDA's own tests leave out."""

import copy
import operator
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cukiln
from cukiln.compat.pycuda import cumath, driver, gpuarray, tools
from cukiln.compat.pycuda.compiler import SourceModule
from cukiln.compat.pycuda.compyte import array as layouts
from cukiln.compat.pycuda.gpuarray import GPUArray, to_gpu

CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
GRID = CUBE[1]
ROW = np.float32([3, -1, 0, 2.5, -4])


def same(ours, expected):
    assert_array_equal(ours.get(), np.asarray(expected), strict=True)


def test_attributes():
    a = to_gpu(np.asfortranarray(GRID))
    assert (a.shape, a.strides, a.ndim, a.size, a.mem_size) == ((4, 5), (4, 16), 2, 20, 20)
    assert (a.itemsize, a.nbytes, len(a), a.base, a.allocator) == (4, 80, 4, None, driver.mem_alloc)
    assert (a.flags.c_contiguous, a.flags.f_contiguous, a.flags.forc) == (False, True, True)
    assert isinstance(a.gpudata, driver.DeviceAllocation)
    assert (str(a), repr(a)) == (str(GRID), repr(GRID))
    assert gpuarray.empty is GPUArray
    assert not hasattr(a, "__array__")
    for refused in hash, lambda a: a % 2, lambda a: a + GRID, lambda a: GRID + a:
        with pytest.raises(TypeError):
            refused(a)


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: GPUArray(-1, "f"), ValueError, "negative extent"),
        (lambda: GPUArray(2.0, "f"), TypeError, "integer"),
        (lambda: GPUArray(2, object), TypeError, "cannot hold"),
        (lambda: GPUArray(2, "f", order="X"), ValueError, "order"),
        (lambda: GPUArray(2, "f", strides=(4, 4)), ValueError, "do not go with"),
        (lambda: GPUArray(2, "f", strides=(-4,)), ValueError, "negative strides"),
        (lambda: GPUArray(1 << 50, "f"), driver.MemoryError, "out of memory"),
        (lambda: to_gpu(to_gpu(ROW)), TypeError, "got a GPUArray"),
        (lambda: to_gpu(ROW).set(ROW[1:]), ValueError, "same size"),
        (lambda: to_gpu(ROW).set(ROW.astype("d")), ValueError, "same dtype"),
        (lambda: to_gpu(ROW).get(ROW.astype("d")), TypeError, "same dtype"),
        (lambda: to_gpu(ROW)[5], IndexError, "out of range"),
        (lambda: to_gpu(ROW)[[0, 1]], IndexError, "take"),
        (lambda: to_gpu(ROW).__setitem__(..., to_gpu(GRID)), ValueError, "cannot assign"),
        (lambda: to_gpu(ROW).fill(0, 3), TypeError, "expected a stream"),
        (lambda: gpuarray.zeros(1, "B") + 300, TypeError, "add: 300 does not fit"),
        (lambda: to_gpu(ROW).fill(ROW), TypeError, "one value"),
        (lambda: to_gpu(ROW).reshape(2, 2), ValueError, "cannot take the shape"),
        (lambda: to_gpu(ROW).view("d"), ValueError, "whole number"),
        (lambda: bool(to_gpu(ROW)), ValueError, "any()"),
        (lambda: to_gpu(GRID) + to_gpu(ROW), NotImplementedError, "only a 0-d"),
        (lambda: to_gpu(ROW)[::2] * 2, RuntimeError, "only contiguous"),
        (lambda: to_gpu(GRID)[:, 1:].ravel(), RuntimeError, "only contiguous"),
        (lambda: gpuarray.sum(to_gpu(ROW)[::2]), RuntimeError, "only contiguous"),
        (lambda: gpuarray.sum(ROW), TypeError, "to_gpu"),
        (lambda: gpuarray.min(to_gpu(ROW[:0])), ValueError, "no elements"),
        (lambda: gpuarray.dot(to_gpu(ROW), to_gpu(GRID)), ValueError, "5 and 20"),
        (lambda: gpuarray.maximum(to_gpu(ROW), 0, to_gpu(GRID)), ValueError, "out has"),
        (lambda: gpuarray.maximum(1, 2), TypeError, "at least one"),
        (lambda: gpuarray.concatenate([to_gpu(ROW), to_gpu(GRID)]), ValueError, "may differ"),
        (lambda: gpuarray.stack([to_gpu(ROW)], 2), ValueError, "no axis 2"),
        (lambda: gpuarray.arange(1, 2, 0), ValueError, "step"),
        (lambda: gpuarray.arange(1, 2, stop=3), ValueError, "arange takes"),
        (lambda: gpuarray.multi_put([to_gpu(ROW)], to_gpu([0])), ValueError, "dest_shape"),
        (lambda: gpuarray.vec.make_int2(1, 2, 3), TypeError, "x, y"),
        (lambda: cumath.frexp(to_gpu([1])), TypeError, "float32 or float64"),
        (lambda: to_gpu(ROW).bind_to_texref_ext(None), driver.LogicError, "CUDA 12"),
    ],
)
def test_bad_input_is_named(make, error, text):
    with pytest.raises(error, match=text):
        make()


@pytest.mark.parametrize(
    "key",
    [np.s_[1], np.s_[1, 2, 3], np.s_[::-1, ::2, ::-2], np.s_[..., None, 1:4], np.s_[2:1]],
    ids=str,
)
def test_an_index_gives_a_view_that_copies_both_ways(key):
    whole, expected = to_gpu(CUBE), CUBE.copy()
    view = whole[key]
    assert (type(view.gpudata), view.base is whole, view[...].base is whole) == (int, True, True)
    same(view, CUBE[key])
    same(view.copy(), CUBE[key])
    for values in -CUBE[key], to_gpu(2 * CUBE[key]), 7:
        whole[key] = values
        expected[key] = values.get() if isinstance(values, GPUArray) else values
        same(whole, expected)


def test_a_view_keeps_its_memory_alive():
    pool = tools.DeviceMemoryPool()
    view = to_gpu(ROW, pool.allocate)[1:][1:]
    assert pool.active_blocks == 1
    result = view + 1
    assert (result.allocator, pool.active_blocks) == (pool.allocate, 2)
    del view, result
    assert pool.active_blocks == 0


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_copies_keep_the_order_of_the_axes(axes):
    host = CUBE.transpose(axes)
    a = to_gpu(host)
    for other in a, a.copy(), copy.deepcopy(a):
        assert other.strides == other.get(pagelocked=True).strides == host.strides
        same(other, host)
    same(pickle.loads(pickle.dumps(a)), host)
    assert gpuarray.zeros_like(a, "d").strides == tuple(2 * step for step in host.strides)


def test_c_and_fortran_order_mix():
    fortran = np.asfortranarray(GRID)
    c, f = gpuarray.zeros_like(GRID), gpuarray.zeros_like(fortran)
    c.set(fortran)
    f.set(GRID)
    same(c, GRID)
    same(f, GRID)
    assert_array_equal(f.get(np.empty_like(GRID)), GRID)
    same(f * c, GRID * GRID)
    assert (f * c).flags.f_contiguous
    same(gpuarray.dot(c, f), (GRID * GRID).sum())
    f[...] = c + 1
    same(f, GRID + 1)


def test_other_shapes_take_the_bytes_as_they_lie():
    f = to_gpu(np.asfortranarray(GRID))
    same(f.ravel(), GRID.ravel("F"))
    same(gpuarray.reshape(f, -1, 2), GRID.ravel("F").reshape(-1, 2))
    same(f.reverse(), GRID[::-1, ::-1])
    same(f.view("d"), GRID.T.copy().view("d").T)
    assert_array_equal(f.get(np.empty(20, "f")), GRID.ravel("F"))
    assert_array_equal(f[::2].get(np.empty(10, "f")), GRID[::2].ravel())


def test_assigning_to_attributes_is_followed():
    a, b = to_gpu(GRID), to_gpu(-GRID)
    same(a + 1, GRID + 1)
    a.gpudata, b.gpudata = b.gpudata, a.gpudata
    same(a + 1, 1 - GRID)
    b.shape = (2, 10)
    same(b + 1, GRID.reshape(2, 10) + 1)
    b.dtype = np.int16
    same(b.copy(), GRID.reshape(2, 10).view(np.int16))


def test_foreign_memory():
    class Holder(driver.PointerHolderBase):
        def get_pointer(self):
            return memory

    memory = driver.to_device(ROW)
    for gpudata in Holder(), int(memory), np.intp(memory):
        a = GPUArray(5, "f", gpudata=gpudata)
        same(a, ROW)
        same(a + 1, ROW + 1)
    gapped = GPUArray(5, "f", strides=(8,))
    gapped.set(ROW)
    assert driver.mem_get_address_range(gapped.gpudata)[1] >= 36
    same(gapped, ROW)


def test_empty_arrays_work():
    a = to_gpu(np.empty((0, 3), "f"))
    same(cumath.sin(a * 2).T.copy(), np.empty((3, 0), "f"))
    same(gpuarray.sum(a), np.float32(0))
    same(gpuarray.concatenate([a, gpuarray.ones((1, 3), "f")]), np.ones((1, 3), "f"))
    same(gpuarray.zeros(0), np.zeros(0))
    same(gpuarray.arange(3, 1, dtype="i"), np.empty(0, "i"))
    assert a.ptr == 0


@pytest.mark.parametrize("compare", [operator.lt, operator.eq, operator.ge])
def test_comparisons_keep_the_dtype(compare):
    same(compare(to_gpu(ROW), to_gpu(ROW[::-1])), compare(ROW, ROW[::-1]).astype("f"))
    counts = np.int16([1, 2, 3])
    same(compare(to_gpu(counts), 2.5), compare(counts, 2.5).astype("h"))


def test_division_is_exact():
    counts = np.int32([1, 2, 7])
    same(to_gpu(counts) / 2, counts / 2)
    same(to_gpu(GRID) / 49, GRID / 49)
    assert not np.array_equal(GRID / 49, GRID * np.float32(1 / 49))
    with pytest.raises(TypeError, match="cannot hold a quotient"):
        operator.itruediv(to_gpu(counts), 2)


def test_promotion():
    a, counts = to_gpu(ROW), to_gpu(np.int8([1, 2, 7]))
    assert [(a * x).dtype for x in (2, 2.0, 2j, np.float64(2))] == ["f", "f", "F", "d"]
    assert [(x * counts).dtype for x in (True, 2, 2.0)] == ["b", "b", "d"]
    same(a / gpuarray.sum(a).get(), ROW / ROW.sum())
    same(abs(to_gpu(np.complex64([3 + 4j]))), np.float32([5]))
    counts *= 1.5
    same(counts, np.int8([1, 3, 10]))


def test_totals_are_0_d_and_keep_the_dtype():
    small = np.full((2, 100), 3, np.uint8)
    same(gpuarray.sum(to_gpu(small)), small.sum(dtype="B"))
    same(gpuarray.sum(to_gpu(small), np.int64), np.int64(600))
    same(gpuarray.dot(to_gpu(ROW * 1j), to_gpu(ROW * 1j)), np.dot(ROW * 1j, ROW * 1j))
    a, subset = to_gpu(ROW), to_gpu(np.int32([1, 3]))
    same(gpuarray.subset_dot(subset, a, a), np.float32(7.25))
    same(gpuarray.subset_max(subset, a), np.float32(2.5))
    same(gpuarray.any(a), True)
    same(gpuarray.all(a), False)


def test_any_byte_but_zero_is_true():
    same(to_gpu(np.uint8([2, 4, 1] * 20).view(bool)).all(), True)


def test_selection():
    a = to_gpu(ROW)
    same(gpuarray.if_positive(a, a * 2, -a), np.where(ROW > 0, ROW * 2, -ROW))
    same(gpuarray.where(a, a * 2, 9), np.where(ROW, ROW * 2, np.float32(9)))
    out = gpuarray.empty_like(a)
    assert gpuarray.logical_or(a, 0, out) is out
    same(out, (ROW != 0).astype("f"))
    pool = tools.DeviceMemoryPool()
    assert gpuarray.logical_not(a, allocator=pool.allocate).allocator == pool.allocate


def test_take_and_put():
    a, b = to_gpu(ROW), to_gpu(ROW * 10)
    picks, places = to_gpu(np.int32([3, 0])), to_gpu(np.int32([1, 0]))
    same(gpuarray.take(to_gpu(GRID), picks), GRID.take([3, 0]))
    same(gpuarray.multi_take([a, b], picks)[1], np.float32([25, 30]))
    same(gpuarray.multi_put([a, b], places, dest_shape=2)[1], np.float32([-10, 30]))
    outs = [gpuarray.zeros(3, "f") for _ in range(2)]
    gpuarray.multi_take_put([a, b], places, picks, out=outs, src_offsets=[0, 1])
    same(outs[0], np.float32([3, 2.5, 0]))
    same(outs[1], np.float32([-10, -40, 0]))


def test_creation():
    same(gpuarray.arange(2, 11, 3, np.int16), np.arange(2, 11, 3, np.int16))
    same(gpuarray.arange(1, stop=2, step=0.25), np.arange(1, 2, 0.25))
    a = to_gpu(GRID)
    same(gpuarray.concatenate([a, a[:, ::2]], -1), np.concatenate([GRID, GRID[:, ::2]], -1))
    same(gpuarray.stack([a, a + 1], 1), np.stack([GRID, GRID + 1], 1))
    same(gpuarray.transpose(a), GRID.T)
    same(a.imag, np.zeros_like(GRID))


def test_vectors():
    vec = gpuarray.vec
    assert vec.types[np.dtype("f"), 3] == vec.float3
    a = gpuarray.zeros(3, vec.int4)
    a[1] = vec.make_int4(1, 2, w=4)
    assert a.get().tolist() == [(0, 0, 0, 0), (1, 2, 0, 4), (0, 0, 0, 0)]


def test_mul_add_reports_to_a_timer():
    a, timers = to_gpu(ROW), []
    result = a.mul_add(np.float64(2), a + 1, 3, lambda *timer: timers.append(timer))
    same(result, 5 * ROW + 3)
    [(operations, seconds)] = timers
    assert operations == 15
    assert 0 < seconds() < 60


def test_cumath_keeps_the_dtype():
    same(cumath.sqrt(to_gpu(np.int32([16, 17]))), np.int32([4, 4]))
    host = np.float64([1e200 / 3, -7.1, 0])
    a = to_gpu(host)
    for ours, theirs in (cumath.frexp, np.frexp), (cumath.modf, np.modf):
        for part, expected in zip(ours(a), theirs(host), strict=True):
            same(part, expected.astype("d"))
    same(cumath.fmod(a, to_gpu(np.full(3, 0.7))), np.fmod(host, 0.7))
    same(cumath.ldexp(a, to_gpu([2.9, -3, 1])), np.ldexp(host, [2, -3, 1]))


@pytest.mark.parametrize(
    "work",
    [
        lambda a, out, host, stream: cumath.fabs(a, out, stream),
        lambda a, out, host, stream: out.fill(3, stream),
        lambda a, out, host, stream: a.mul_add(2, a, -1, None, stream, out),
        lambda a, out, host, stream: out.set_async(host, stream),
    ],
)
def test_work_goes_to_its_stream(gate, work):
    stream, a, out = driver.Stream(1), to_gpu(ROW[:1]), gpuarray.zeros(1, "f")
    host = a.get(pagelocked=True)
    work(a, out, host, None)  # A kernel's first launch may wait for the device.
    out.set(ROW[4:])
    gate.hold(stream)
    work(a, out, host, stream)
    before = out.get()
    gate.open()
    assert (before, out.get(stream=stream)) == (-4, 3)


def test_a_stream_does_not_wait_for_the_default_one(gate):
    stream, a, out = driver.Stream(1), to_gpu(ROW), gpuarray.zeros(5, "f")
    cumath.fabs(a, out)
    cukiln.synchronize()
    gate.hold()
    rescue = threading.Timer(10, gate.open)
    rescue.start()
    cumath.fabs(a, out, stream)
    stream.synchronize()
    rescue.cancel()
    assert not gate.is_open
    gate.open()  # Freeing the arrays waits for the device.


def test_as_a_kernels_argument():
    add = SourceModule("""
        __global__ void add(float* a, size_t n) {
            size_t i = blockIdx.x * blockDim.x + threadIdx.x;
            for (; i < n; i += gridDim.x * blockDim.x) a[i] += 1;
        }""").get_function("add")
    a = gpuarray.zeros(100_000, "f")
    for part in a, a[10:]:
        add(part, np.uintp(part.size), grid=part._grid, block=part._block)
    same(a, np.repeat(np.float32([1, 2]), [10, 99_990]))
    with pytest.warns(UserWarning, match="holds int32"):
        add(a.view("i"), np.uintp(0), block=(1, 1, 1))


def test_layout_helpers():
    assert layouts.c_contiguous_strides(4, CUBE.shape) == CUBE.strides
    assert layouts.f_contiguous_strides(4, CUBE.T.shape) == CUBE.T.strides
    for host in CUBE, CUBE.T, CUBE[:1, :1], CUBE[:, :1], CUBE[:0, ::2]:
        flags = layouts.ArrayFlags(host)
        assert flags.c_contiguous == host.flags.c_contiguous
        assert flags.f_contiguous == host.flags.f_contiguous
    assert layouts.get_common_dtype(ROW, 1e300) == np.float32
    assert layouts.get_common_dtype(ROW, np.complex128(1), allow_double=False) == np.complex64


def test_cukiln_shares_a_gpu_array(saxpy):
    x = gpuarray.to_gpu(np.float32([1, 2]))
    cukiln.asarray(x)[0] = 5
    saxpy[1, 2](2, x, x, 2)
    assert x.get().tolist() == [15, 6]


def test_views_and_copies_of_a_subclass_are_plain_arrays():
    class Owned(gpuarray.GPUArray):
        def __init__(self, owner, shape):
            super().__init__(shape, np.float32)

    a = Owned(None, (2, 2)).fill(3)
    for made in a[1:], a.T, a.ravel(), a.copy():
        assert type(made) is gpuarray.GPUArray
        assert (made.get() == 3).all()


def test_numbers_do_not_widen_comparisons_extremes_or_mul_add():
    bytes_, floats = gpuarray.zeros(300, np.uint8), gpuarray.ones(300, np.float32)
    assert gpuarray.sum(bytes_ < floats).get() == 300
    assert (bytes_ < 0.5).dtype == np.uint8
    assert gpuarray.maximum(floats, np.float64(1.5)).dtype == np.float32
    whole = gpuarray.to_gpu(np.int32([7, -7]))
    same(whole.mul_add(2.0, whole, 1), np.int32([21, -21]))
    same(whole // 2, np.int32([3, -4]))
    with pytest.raises(TypeError, match="to_gpu"):
        floats + np.ones(300)


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_extremes_pass_over_a_nan_as_in_c(dtype):
    values = np.array([np.nan, -1, 2, np.nan], dtype)
    a = gpuarray.to_gpu(values)
    same(gpuarray.maximum(a, 0), np.fmax(values, 0))
    same(gpuarray.minimum(a.reverse(), a), np.fmin(values[::-1], values))
    assert (gpuarray.min(a).get(), gpuarray.max(a).get()) == (-1, 2)
    assert gpuarray.subset_max(gpuarray.to_gpu(np.int32([0, 1])), a).get() == -1


def test_a_stored_pickle_opens_and_a_later_format_is_refused():
    stored = (Path(__file__).parents[1] / "stored/gpu_array_1.pickle").read_bytes()
    array = pickle.loads(stored)
    same(array, np.float32([[0, 3], [1, 4], [2, 5]]))
    assert array.flags.f_contiguous
    with pytest.raises(pickle.UnpicklingError, match="format 2"):
        array.__setstate__((2, None))
