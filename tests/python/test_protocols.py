"""The fine print of DLPack and `__cuda_array_interface__`."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import cukiln

PADDED = np.dtype([("flag", "u1"), ("value", "f8")], align=True)
IS_COPIED = 2


class Versioned(ctypes.Structure):
    """The start of DLManagedTensorVersioned."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
    )


def contents(capsule):
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    return Versioned.from_address(pointer(capsule, b"dltensor_versioned"))


def offering(array, **changes):
    """Another library's array over the same memory."""
    interface = {
        "version": 3,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "data": (array.address, False),
    }
    return SimpleNamespace(__cuda_array_interface__=interface | changes, owner=array)


def test_an_empty_view_exports_a_null_pointer():
    empty = cukiln.ones(8)[4:4]
    capsule = empty.__dlpack__(max_version=(1, 0))
    assert contents(capsule).data is None
    if empty.device.is_gpu:
        assert empty.__cuda_array_interface__["data"] == (0, False)


def test_a_copy_is_made_where_the_array_is_and_says_so():
    array = cukiln.arange(6)
    capsule = array[::2].__dlpack__(max_version=(1, 0), copy=True)
    assert contents(capsule).flags == IS_COPIED
    array.fill(0)
    offer = SimpleNamespace(
        __dlpack__=lambda **_: capsule, __dlpack_device__=array.__dlpack_device__
    )
    assert cukiln.from_dlpack(offer).numpy().tolist() == [0, 2, 4]


def test_a_stream_that_dlpack_forbids_is_refused():
    array = cukiln.ones(2)
    with pytest.raises(ValueError, match="a stream is -1, 1, 2 or a handle"):
        array.__dlpack__(stream=-2)


def test_numbas_stream_0_is_the_legacy_one():
    assert cukiln.asarray(offering(cukiln.ones(2), stream=0)).numpy().tolist() == [1, 1]


def test_a_negative_extent_is_refused(saxpy):
    x = cukiln.ones(4, "float32")
    with pytest.raises(cukiln.ArgumentError, match="negative extent"):
        saxpy[1, 1](1, offering(x, shape=(-2, -2)), x, 1)


def test_a_records_fields_come_from_descr():
    host = np.array([(1, 2.5)], PADDED)
    shared = cukiln.asarray(offering(cukiln.asarray(host), descr=PADDED.descr))
    assert shared.dtype.fields == PADDED.fields
    assert shared.numpy().tolist() == [(1, 2.5)]


# On a GPU, a thread that ends while the gate holds its stream hangs the test.
@pytest.mark.parametrize("writer_ends", [False, pytest.param(True, marks=pytest.mark.cpu_only)])
def test_each_thread_has_its_own_per_thread_stream(saxpy, gate, writer_ends):
    x = cukiln.ones(1, "float32")
    saxpy[1, 1](0, x, x.copy(), 1)
    cukiln.synchronize()

    def write():
        with cukiln.Stream.borrow(2) as own:
            y = cukiln.zeros(1, "float32")
            gate.hold(own)
            saxpy[1, 1](1, x, y, 1)
            return y

    def read(y):
        with cukiln.Stream.borrow(2):
            return y.item()

    def in_new_thread(work, *arguments):
        def on_the_same_device():
            with x.device:
                return work(*arguments)

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(on_the_same_device).result()

    y = in_new_thread(write) if writer_ends else write()
    gate.open_soon()
    assert in_new_thread(read, y) == 1
