import gc
import weakref

import ml_dtypes
import numpy as np
import pytest

import cukiln

DTYPES = ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "c16"]


@pytest.mark.parametrize("dtype", [*DTYPES, ml_dtypes.bfloat16, np.dtype("i1,f8", align=True)])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (7,), (2, 3, 4)])
def test_round_trip(dtype, shape):
    host = np.random.default_rng(1).integers(0, 100, shape).astype(dtype)
    array = cukiln.asarray(host)
    assert (array.shape, array.dtype, array.ndim) == (host.shape, host.dtype, host.ndim)
    assert (array.size, array.nbytes, array.device) == (host.size, host.nbytes, cukiln.device())
    np.testing.assert_array_equal(array.numpy(), host, strict=True)
    np.testing.assert_array_equal(cukiln.zeros(shape, dtype).numpy(), np.zeros(shape, dtype))


GRID = np.arange(24, dtype=np.int32).reshape(4, 6)


@pytest.mark.parametrize("host", [GRID.T, GRID[::-1, 1::2], GRID.astype(">i4"), GRID.tolist(), 5])
def test_any_layout_uploads_by_value(host):
    np.testing.assert_array_equal(cukiln.asarray(host).numpy(), host)


def test_asarray_converts_host_values_and_shares_device_ones():
    array = cukiln.asarray([1, 2], np.float32)
    assert array.dtype == np.float32
    assert cukiln.asarray(array) is array
    np.testing.assert_array_equal(
        cukiln.asarray(array, np.int32).numpy(), np.int32([1, 2]), strict=True
    )


def test_upload_and_download_in_place():
    array = cukiln.empty((4, 6), np.int32)
    array.upload(GRID[::-1])
    out = np.empty_like(GRID)
    assert array.download(out) is out
    np.testing.assert_array_equal(out, GRID[::-1])
    array.upload(list(range(24)))
    np.testing.assert_array_equal(array.numpy(), GRID)


@pytest.mark.parametrize(
    ("transfer", "message"),
    [
        (lambda a: a.upload(GRID.astype(np.float32)), "24 elements of int32.* 24 of float32"),
        (lambda a: a.upload(GRID[0]), "24 elements of int32.* 6 of int32"),
        (lambda a: a.upload(GRID.T), r"shape \(4, 6\), but the host's has \(6, 4\)"),
        (lambda a: a.upload([0.5] * 24), "do not fit in int32"),
        (lambda a: a.download(np.empty((6, 4), np.float32).T), "24 of float32"),
        (lambda a: a.download(np.frombuffer(bytes(96), np.int32)), "read-only"),
        (lambda a: a.download([0] * 24), "expected a NumPy array"),
    ],
)
def test_mismatched_transfers_lose_nothing(transfer, message):
    array = cukiln.asarray(GRID)
    with pytest.raises(cukiln.ArgumentError, match=message):
        transfer(array)
    np.testing.assert_array_equal(array.numpy(), GRID)


def test_records_with_other_fields_are_not_reinterpreted():
    array = cukiln.zeros(1, [("a", "f4"), ("b", "i4")])
    for transfer in (array.upload, array.download):
        with pytest.raises(cukiln.ArgumentError, match="but the other's is"):
            transfer(np.zeros(1, [("b", "i4"), ("a", "f4")]))


@pytest.mark.parametrize(
    ("shape", "dtype", "message"),
    [
        (-1, "f4", "negative"),
        (2.5, "f4", "integers"),
        ((2**40, 2**40), "f4", "too large"),
        (1, object, "Python objects"),
        (1, "floaty", "not a NumPy dtype"),
    ],
)
def test_bad_shapes_and_dtypes(shape, dtype, message):
    with pytest.raises(cukiln.ArgumentError, match=message):
        cukiln.empty(shape, dtype)


def test_out_of_memory_gives_the_sizes_and_spares_other_arrays():
    array = cukiln.asarray(GRID)
    with pytest.raises(cukiln.OutOfMemoryError, match=r"4096\.0 GiB: .* are free") as caught:
        cukiln.empty(2**42, np.uint8)
    assert isinstance(caught.value, MemoryError)
    np.testing.assert_array_equal(array.numpy(), GRID)


def test_more_than_32_bits_of_elements():
    kernels = cukiln.compile("""
        __global__ void put(char* a, size_t i, char value) { a[i] = value; }
        __global__ void get(const char* a, size_t i, char* value) { *value = a[i]; }""")
    array = cukiln.empty(2**32 + 16, np.int8)
    assert array.size == len(array) == 2**32 + 16
    kernels["put"][1, 1](array, 2**32 + 5, 77)
    kernels["put"][1, 1](array, 5, 11)
    value = np.zeros(1, np.int8)
    kernels["get"][1, 1](array, 2**32 + 5, value)
    assert value[0] == 77


def test_dropped_memory_is_used_again():
    size = cukiln.device().total_memory // 16
    for _ in range(40):
        assert cukiln.empty(size, np.uint8).nbytes == size
        cukiln.synchronize()


def test_pinned_memory_copies_in_the_background(gate):
    source, result = cukiln.pinned_empty((4, 6), np.int32), cukiln.pinned_empty((4, 6), np.int32)
    source[:], result[:] = GRID, -1
    array = cukiln.empty((4, 6), np.int32)
    with cukiln.Stream() as stream:
        gate.hold()
        array.upload(source, wait=False)
        array.download(result, wait=False)
    assert (result == -1).all()
    gate.open()
    stream.synchronize()
    np.testing.assert_array_equal(result, GRID)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dlpack_from_numpy_shares_memory(dtype):
    host = np.zeros((2, 3), dtype)
    array = cukiln.from_dlpack(host)
    host[1, 2] = 1
    assert (array.device.id, array.address) == ("cpu", host.ctypes.data)
    np.testing.assert_array_equal(array.numpy(), host, strict=True)
    np.testing.assert_array_equal(np.from_dlpack(array), host, strict=True)


def test_dlpack_holds_the_producer_as_long_as_it_must(saxpy):
    host = np.ones(4, np.float32)
    alive = weakref.ref(host)
    array = cukiln.from_dlpack(host)
    del host
    saxpy[1, 4](2, array, array, 4)
    assert alive().tolist() == [3] * 4
    capsule = array.__dlpack__()
    del array
    assert alive() is not None
    del capsule
    gc.collect()
    assert alive() is None


def test_dlpack_refuses_what_an_array_cannot_be():
    with pytest.raises(cukiln.ArgumentError, match="no __dlpack__"):
        cukiln.from_dlpack([1])
    with pytest.raises(BufferError, match="record"):
        cukiln.zeros(1, "i4,i4").__dlpack__()


def test_dlpack_copies_to_the_host_on_request():
    array = cukiln.asarray(GRID)
    copy = np.from_dlpack(array, device="cpu", copy=True)
    array.upload(0 * GRID)
    np.testing.assert_array_equal(copy, GRID)


@pytest.mark.cpu_only
def test_cpu_arrays_export_as_host_memory(saxpy, gate):
    array = cukiln.asarray(np.ones(4, np.float32))
    gate.hold()
    saxpy[1, 4](2, array, array, 4)
    gate.open_soon()
    view = np.from_dlpack(array)
    assert (view.tolist(), view.ctypes.data) == ([3] * 4, array.address)
    assert not hasattr(array, "__cuda_array_interface__")
    del array
    assert view.tolist() == [3] * 4
