"""Arrays pass to and from PyTorch, CuPy and JAX with no copy and no race.

The writer's stream is held up, so a reader that is not ordered after it sees the old values. Each
exchange runs twice, because loading a kernel may wait for the device and so hide a race.
"""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import cukiln
from against_numpy import BFLOAT16, DTYPES, same, values

HOST = np.arange(4096, dtype=np.float32)


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.new_stream, self.use = self.module.cuda.Stream, self.module.cuda.stream

    def array(self, host):
        return self.module.from_numpy(host).cuda()

    def address(self, tensor):
        return tensor.data_ptr()


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.array = self.module.asarray

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def use(self, stream):
        return stream or nullcontext()

    def address(self, array):
        return array.data.ptr


@pytest.fixture(params=[Torch, CuPy])
def peer(request, _marked_device):
    return request.param()


@pytest.fixture(params=["their default stream", "their own stream"])
def their_stream(request, peer):
    return peer.new_stream() if "own" in request.param else None


@pytest.fixture(params=["our default stream", "our own stream"])
def on_our_stream(request, _marked_device):
    return cukiln.Stream() if "own" in request.param else nullcontext()


def twice(exchange):
    for _ in range(2):
        exchange()
        cukiln.synchronize()


def hold_briefly(gate, stream=None):
    cukiln.synchronize()
    gate.hold(stream)
    gate.open_soon()


@pytest.mark.gpu_only
@pytest.mark.parametrize("share", [cukiln.from_dlpack, cukiln.asarray], ids=["dlpack", "asarray"])
def test_we_read_after_their_writes(peer, their_stream, on_our_stream, gate, share):
    def exchange():
        with peer.use(their_stream):
            theirs = peer.array(HOST)
            hold_briefly(gate, their_stream)
            theirs *= 3
            ours = share(theirs)
        with on_our_stream:
            result = ours + 1
        assert ours.address == peer.address(theirs)
        same(result, 3 * HOST + 1)

    twice(exchange)


@pytest.mark.gpu_only
def test_they_read_after_our_writes_and_we_after_theirs(peer, their_stream, on_our_stream, gate):
    def exchange(share):
        with on_our_stream:
            ours = cukiln.asarray(HOST)
            hold_briefly(gate)
            ours *= 3
        with peer.use(their_stream):
            theirs = share(ours)
            theirs += 1
            assert peer.address(theirs) == ours.address
            assert theirs.tolist() == (3 * HOST + 1).tolist()
            hold_briefly(gate, their_stream)
            theirs *= 2
        with on_our_stream:
            same(ours, 6 * HOST + 2)

    twice(lambda: exchange(peer.module.from_dlpack))
    if isinstance(peer, CuPy):
        twice(lambda: exchange(peer.module.asarray))


@pytest.mark.gpu_only
def test_their_arrays_as_operands(peer, their_stream, on_our_stream, gate):
    product = cukiln.Elementwise("float x, float y, float& z", "z = x * y")

    def exchange(multiply):
        with peer.use(their_stream), on_our_stream:
            ours, theirs = cukiln.asarray(HOST), peer.array(HOST)
            hold_briefly(gate, their_stream)
            theirs *= 3
            result = multiply(ours, theirs)
            theirs *= 0
        same(result, HOST * (3 * HOST))

    twice(lambda: exchange(cukiln.multiply))
    twice(lambda: exchange(product))


@pytest.mark.gpu_only
def test_their_memory_outlives_our_work_on_it(peer, their_stream, gate):
    def exchange():
        with peer.use(their_stream):
            ours = cukiln.from_dlpack(peer.array(HOST))
            with cukiln.Stream():
                hold_briefly(gate)
                result = ours + 1
            del ours
            peer.array(-HOST)  # Their pool hands out the same block again.
        same(result, HOST + 1)

    twice(exchange)


@pytest.mark.gpu_only
def test_operations_run_on_their_stream(peer, gate):
    stream = peer.new_stream()

    def exchange():
        with peer.use(stream), cukiln.Stream.borrow(stream):
            theirs = peer.array(HOST)
            ours = cukiln.from_dlpack(theirs)
            hold_briefly(gate, stream)
            theirs += 1
            ours.cumsum(out=ours)
            theirs *= 2
            assert theirs.tolist() == (2 * (HOST + 1).cumsum()).tolist()

    twice(exchange)


@pytest.mark.gpu_only
def test_views_of_every_dtype(peer):
    for dtype in [*DTYPES, BFLOAT16] if isinstance(peer, Torch) else DTYPES:
        host = values((4, 6), dtype)
        array = cukiln.asarray(host)
        theirs = peer.module.from_dlpack(array[1:, ::2].T)
        assert theirs.tolist() == host[1:, ::2].T.tolist()
        for share in (cukiln.from_dlpack, cukiln.asarray):
            ours = share(theirs[1:])
            assert ours.address == array[1, 2].address
            same(ours, host[1:, 2::2].T)
    assert cukiln.asarray(peer.module.from_dlpack(cukiln.empty((0, 3)))).shape == (0, 3)


def exchange_with_jax():
    """JAX always works on streams of its own, which only a backlog can hold up."""
    import jax

    from conftest import SAXPY, Gate

    gate, saxpy = Gate(), cukiln.compile(SAXPY)["saxpy"]

    def unfinished():
        theirs = jax.numpy.zeros(2**26, np.float32)
        for _ in range(100):
            theirs = theirs + 1
        return theirs

    def exchange(on_our_stream):
        with on_our_stream:
            for share in (cukiln.from_dlpack, cukiln.asarray):
                theirs = unfinished()
                ours = share(theirs)
                assert (ours.min().item(), ours.address) == (100, theirs.unsafe_buffer_pointer())
            with pytest.raises(cukiln.ArgumentError, match="read-only"):
                ours += 1

            total, theirs = cukiln.zeros(32, np.float32), unfinished()
            saxpy[1, 32](1, theirs, total, 32)
            same(total, np.full(32, 100, np.float32))

            ours = cukiln.asarray(HOST)
            hold_briefly(gate)
            ours *= 3
        theirs = jax.dlpack.from_dlpack(ours)
        np.testing.assert_array_equal(theirs + 1, 3 * HOST + 1)
        assert theirs.unsafe_buffer_pointer() == ours.address

    twice(lambda: exchange(nullcontext()))
    twice(lambda: exchange(cukiln.Stream()))


@pytest.mark.gpu_only
def test_jax_both_ways(python):
    pytest.importorskip("jaxlib")
    result = python(
        f"""
        import sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        import test_exchange
        test_exchange.exchange_with_jax()
        """,
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )
    assert result.returncode == 0, result.stderr


def test_an_interface_that_names_no_stream_gives_way_to_dlpack(saxpy):
    class LikeJax:
        __dlpack__, __dlpack_device__ = HOST.__dlpack__, HOST.__dlpack_device__

        @property
        def __cuda_array_interface__(self):
            return {"version": 2, "shape": HOST.shape, "typestr": "<f4", "data": (16, True)}

    array = cukiln.asarray(LikeJax())
    saxpy.over(HOST.size)(2, LikeJax(), array, HOST.size)
    same(array, 3 * HOST)
