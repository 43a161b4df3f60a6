"""Other libraries' arrays, streams and contexts."""

import ctypes

import numpy as np
import pytest

import cukiln

N = 1024


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def where():
    return "cuda" if cukiln.device().is_gpu else "cpu"


@pytest.fixture
def add(saxpy):
    """y += x, loaded beforehand because loading may wait for a held stream."""
    saxpy[1, 1](0, None, None, 0)
    cukiln.synchronize()
    return lambda x, y: saxpy.over(N)(1, x, y, N)


def test_torch_tensors(torch, where, add):
    x = torch.nn.Parameter(torch.arange(N, dtype=torch.float32, device=where))
    whole = torch.ones(2 * N, device=where)
    add(x, whole[N:])
    assert whole.tolist() == [1] * N + list(range(1, N + 1))


def test_bad_torch_tensors_are_refused(torch, where, add):
    good = torch.ones(N, device=where)
    for bad, message in (
        (good.double(), "float64"),
        (good.bfloat16(), "bfloat16"),
        (good.view(2, -1).T, "transposed"),
        (good[::2], "gaps"),
        (good.to("meta"), "Tensor"),
        (good.to_sparse(), "Tensor"),
        (good.to(torch.complex64).conj(), "resolve_conj"),
    ):
        with pytest.raises(cukiln.ArgumentError, match=rf"(?s)\(const float\* x\).*{message}"):
            add(bad, good)


def test_dlpack_with_torch_both_ways(torch, where):
    tensor = torch.zeros(2, 3, dtype=torch.bfloat16, device=where)
    array = cukiln.from_dlpack(tensor)
    assert (array.address, array.shape, array.dtype.name) == (tensor.data_ptr(), (2, 3), "bfloat16")
    ours = cukiln.asarray([[1, 2], [3, 4]], np.int16)
    theirs = torch.from_dlpack(ours)
    assert (theirs.data_ptr(), theirs.device.type) == (ours.address, where)
    del ours
    assert theirs.tolist() == [[1, 2], [3, 4]]


@pytest.mark.gpu_only
def test_a_misaligned_tensor_is_refused(torch):
    kernel = cukiln.compile("__global__ void wide(float4* v) { v->x = 1; }")["wide"]
    with pytest.raises(cukiln.ArgumentError, match="not a multiple of 16"):
        kernel[1, 1](torch.zeros(8, device="cuda")[1:5])


@pytest.mark.gpu_only
def test_a_launch_joins_torchs_current_stream(torch, add, gate):
    x, y = cukiln.asarray(np.ones(N, np.float32)), torch.ones(N, device="cuda").mul_(1)
    side = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        gate.hold(side)
        y.mul_(3)
        add(x, y)
        y.mul_(5)
        del x
        gate.open_soon()
        assert y.tolist() == [20] * N


@pytest.mark.gpu_only
def test_our_array_moves_between_the_default_stream_and_torchs(torch, add, gate):
    x, y = cukiln.asarray(np.ones(N, np.float32)), torch.zeros(N, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        add(x, y)
        gate.hold()
        add(x, x)  # With no tensor, this runs on the default stream.
        add(x, y)
        gate.open_soon()
        assert y.tolist() == [3] * N


@pytest.mark.gpu_only
def test_an_exported_array_outlives_the_work_queued_on_it(cupy, gate):
    x, y = cupy.asarray(cukiln.asarray(np.ones(N, np.float32))), cupy.zeros(N, np.float32)
    y += x
    cukiln.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        gate.hold(stream)
        y += x
        gate.open_soon()
        del x
        cukiln.zeros(N, np.float32)
        assert y.tolist() == [2] * N


@pytest.mark.gpu_only
def test_a_launch_is_ordered_with_two_libraries_streams(torch, cupy, add, gate):
    x, y = torch.ones(N, device="cuda").mul_(1), cupy.ones(N, np.float32)
    y *= 1
    torch_stream, cupy_stream = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    cukiln.synchronize()
    with torch.cuda.stream(torch_stream), cupy_stream:
        gate.hold(cupy_stream)
        y *= 3
        add(x, y)
        x.mul_(100)
        y *= 5
        gate.open_soon()
        assert y.tolist() == [20] * N


@pytest.mark.gpu_only
def test_the_cuda_array_interface_both_ways(cupy, add):
    theirs = cupy.arange(N, dtype=np.float32)
    assert cukiln.asarray(theirs).address == cukiln.from_dlpack(theirs).address == theirs.data.ptr
    ours = cukiln.zeros(N, np.float32)
    add(theirs, ours)
    view = cupy.asarray(ours)
    assert (view.data.ptr, view.tolist()) == (ours.address, list(range(N)))
    with pytest.raises(cukiln.ArgumentError, match="transposed"):
        add(theirs.reshape(2, -1).T, ours)


@pytest.mark.gpu_only
def test_jax_arrays_are_read_only(python, saxpy_source):
    pytest.importorskip("jaxlib")
    result = python(
        f"""
        import jax.numpy as jnp, numpy as np, cukiln
        saxpy = cukiln.compile({saxpy_source!r})["saxpy"]
        x, y = jnp.arange(3.0), np.zeros(3, np.float32)
        saxpy[1, 3](2, x, y, 3)
        try:
            saxpy[1, 3](2, y, x, 3)
        except cukiln.ArgumentError as error:
            print(y, "read-only" in str(error))
        """,
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )
    assert result.stdout == "[0. 2. 4.] True\n"


@pytest.mark.gpu_only
def test_another_librarys_context_is_left_current(add):
    cuda = ctypes.CDLL("libcuda.so.1")
    theirs, current = ctypes.c_void_p(), ctypes.c_void_p()
    assert cuda.cuCtxCreate_v2(ctypes.byref(theirs), 0, 0) == 0
    try:
        y = cukiln.asarray(np.ones(N, np.float32))
        add(y, y)
        assert (y.numpy() == 2).all()
        del y
        cuda.cuCtxGetCurrent(ctypes.byref(current))
        assert current.value == theirs.value
    finally:
        cuda.cuCtxDestroy_v2(theirs)
