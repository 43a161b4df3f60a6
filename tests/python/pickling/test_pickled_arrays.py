"""Arrays travel as their values."""

import pickle

import numpy as np
import pytest

import cukiln
from cukiln import cuda

BLOCK = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
PADDED = np.dtype([("a", "u1"), ("inner", [("x", "f4", (2,))]), ("z", "f8")], align=True)


def same(array, host):
    assert (array.shape, array.dtype) == (host.shape, host.dtype)
    np.testing.assert_array_equal(array.numpy(), host)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize(
    "view",
    [lambda a: a, lambda a: a.T, lambda a: a[::-1, 1:, ::2], lambda a: a[1, 2, 3], lambda a: a[:0]],
    ids=["whole", "transposed", "strided", "scalar", "empty"],
)
def test_views(view, protocol):
    back = pickle.loads(pickle.dumps(view(cukiln.asarray(BLOCK)), protocol))
    same(back, view(BLOCK))
    assert back.is_contiguous != view(BLOCK).flags.fnc
    back.fill(1)


def test_a_view_takes_only_its_own_elements():
    assert len(pickle.dumps(cukiln.zeros(100_000)[:2])) < 400


@pytest.mark.parametrize("dtype", ["bool", "uint64", "float16", "bfloat16", "complex128", PADDED])
def test_dtypes(dtype, dumps):
    pytest.importorskip("ml_dtypes")
    host = np.arange(5).astype(dtype)
    back = pickle.loads(dumps(cukiln.asarray(host)))
    same(back, host)
    assert back.dtype.isalignedstruct == host.dtype.isalignedstruct


def test_a_read_only_array_stays_so():
    back = pickle.loads(pickle.dumps(cukiln.broadcast_to(cukiln.arange(3), (2, 3))))
    assert back.numpy().tolist() == [[0, 1, 2]] * 2
    with pytest.raises(cukiln.ArgumentError, match="read-only"):
        back.fill(0)


def test_protocol_5_sends_the_elements_apart():
    host, buffers = np.arange(10_000.0), []
    sent = pickle.dumps(cukiln.asarray(host), 5, buffer_callback=buffers.append)
    assert (len(sent) < 400, [bytes(each) for each in buffers]) == (True, [host.tobytes()])
    same(pickle.loads(sent, buffers=[host.tobytes()]), host)
    # A transport's buffer need not be aligned, and is not kept.
    transport = bytearray(b"-" + host.tobytes())
    back = pickle.loads(sent, buffers=[memoryview(transport)[1:]])
    transport[1:] = bytes(host.nbytes)
    same(back, host)
    with pytest.raises(pickle.UnpicklingError, match="damaged"):
        pickle.loads(sent, buffers=[transport[1:]])


def test_it_arrives_on_the_current_device():
    sent = pickle.dumps(cukiln.asarray(BLOCK))
    with cukiln.device("cpu:1") as other:
        back = pickle.loads(sent)
    assert back.device == other
    same(back, BLOCK)


def test_numbas_arrays_keep_their_class_and_order_but_not_their_stream():
    sent = pickle.dumps(cuda.to_device(np.asfortranarray(BLOCK), cuda.stream()))
    back = pickle.loads(sent)
    assert (type(back), back.is_f_contiguous(), back.stream) == (cuda.DeviceNDArray, True, 0)
    same(back, BLOCK)


def doubled(array):
    return array * 2


def test_there_and_back(elsewhere, dumps):
    same(elsewhere(doubled, dumps(cukiln.asarray(BLOCK))), BLOCK * 2)
