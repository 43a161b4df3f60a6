"""Arrays as arguments."""

import array

import ml_dtypes
import numpy as np
import pytest

import cukiln


@pytest.fixture(scope="module")
def kernels():
    return cukiln.compile("""
        #include <cuda_bf16.h>
        #include <cuda_fp16.h>
        struct Point { float x, y, z; };
        __global__ void copy_bytes(const void* from, unsigned char* to) {
            to[threadIdx.x] = static_cast<const unsigned char*>(from)[threadIdx.x];
        }
        __global__ void is_null(const float* maybe, bool* answer) { *answer = maybe == nullptr; }
        __global__ void sum_lanes(const float4* v, float* out) { *out = v->x + v->y + v->z + v->w; }
        __global__ void last_z(const Point* points, int n, float* out) { *out = points[n - 1].z; }
        __global__ void widen(const __half* h, const __nv_bfloat16* b, float* out) {
            *out = __half2float(*h) + __bfloat162float(*b);
        }
        __global__ void write_then_read(int* to, const int* from, int* out) {
            to[1] = 42;
            __threadfence();
            *out = *static_cast<const volatile int*>(from);
        }
        __global__ void increment(int* x) { ++x[threadIdx.x]; }
        __global__ void count(int* x) { x[threadIdx.x] = threadIdx.x; }
    """)


def floats(n=6):
    return np.arange(n, dtype=np.float32)


def read_only(values):
    values.flags.writeable = False
    return values


def test_host_and_device_arrays_mix(saxpy):
    for x in (floats(), read_only(floats()), cukiln.asarray(floats()), floats().reshape(2, 3)):
        for y in (np.ones(6, np.float32), cukiln.asarray(np.ones(6, np.float32))):
            saxpy[1, 32](2, x, y, 6)
            np.testing.assert_array_equal(np.asarray(y), 2 * floats() + 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: np.ones(6), r"array of float32, got an array of 6 x float64.*y to float32"),
        (lambda: cukiln.zeros(6, np.int32), "array of float32, got an array of 6 x int32"),
        (lambda: floats().reshape(2, 3).T, r"transposed.*y\.T passes its memory"),
        (lambda: np.asfortranarray(floats().reshape(2, 3)), "Fortran"),
        (lambda: floats(12)[::2], "gaps"),
        (lambda: floats()[::-1], "gaps"),
        (lambda: floats(12).reshape(3, 4)[:, :2], "gaps"),
        (lambda: np.broadcast_to(np.float32(1), 6), "repeats"),
        (lambda: read_only(floats()), r"read-only.*In\(y\)"),
        (lambda: cukiln.Out(read_only(floats())), "read-only"),
        (lambda: floats().astype(">f4"), "other order"),
        (lambda: np.array([None] * 6), "Python objects"),
        (lambda: [1.0] * 6, "got list"),
        (lambda: 6, "order of the arguments"),
        (lambda: cukiln.Out(cukiln.zeros(6, np.float32)), "this array is on the device"),
    ],
)
def test_a_bad_array_is_refused_and_the_next_launch_works(saxpy, make, message):
    with pytest.raises(
        cukiln.ArgumentError, match=rf"saxpy, argument 3 \(float\* y\): .*{message}"
    ):
        saxpy[1, 32](2, floats(), make(), 6)
    y = np.zeros(6, np.float32)
    saxpy[1, 32](2, floats(), y, 6)
    np.testing.assert_array_equal(y, 2 * floats())


def test_nothing_runs_when_a_later_argument_is_refused(saxpy):
    y = cukiln.zeros(6, np.float32)
    with pytest.raises(cukiln.ArgumentError):
        saxpy[1, 32](2, floats(), y, 6.5)
    assert not y.numpy().any()


def test_axes_of_length_one_may_have_any_stride(saxpy):
    y = np.zeros((1, 6), np.float32).T
    saxpy[1, 32](1, floats(12).reshape(2, 6)[::2], y, 6)
    np.testing.assert_array_equal(y.ravel(), floats())


@pytest.mark.gpu_only
def test_an_array_on_another_device_is_refused(saxpy):
    on_gpu = cukiln.zeros(6, np.float32)
    with cukiln.device("cpu"):
        on_cpu = cukiln.zeros(6, np.float32)
        with pytest.raises(cukiln.ArgumentError, match="on gpu:0, but the launch is on cpu"):
            saxpy[1, 32](2, on_gpu, on_cpu, 6)
    with pytest.raises(cukiln.ArgumentError, match="on cpu, but the launch is on gpu:0"):
        saxpy[1, 32](2, on_gpu, on_cpu, 6)


def test_null_and_raw_pointers(kernels):
    answer = np.zeros(1, bool)
    kernels["is_null"][1, 1](None, answer)
    assert answer[0]
    values = cukiln.zeros(4, np.int32)
    kernels["increment"][1, 2](cukiln.Pointer(values.address + 8))
    assert values.numpy().tolist() == [0, 0, 1, 1]


def test_empty_arrays(saxpy):
    y = floats()
    saxpy[1, 32](2, floats(0), y[:0], 0)
    saxpy[1, 32](2, cukiln.empty((0, 3), np.float32), y, 0)
    np.testing.assert_array_equal(y, floats())


@pytest.mark.parametrize(
    "source",
    [np.array([1.5]), np.array([1j], np.complex64), b"8 bytes!", array.array("h", range(4))],
)
def test_void_and_byte_pointers_take_any_dtype(kernels, source):
    out = np.zeros(2, np.int32)
    kernels["copy_bytes"][1, 8](source, out)
    assert out.tobytes() == bytes(source.data if isinstance(source, np.ndarray) else source)


def test_a_vector_pointer_takes_its_scalar(kernels):
    out = np.zeros(1, np.float32)
    kernels["sum_lanes"][1, 1](floats(5)[1:], out)  # Not aligned on the host.
    assert out[0] == 1 + 2 + 3 + 4
    with pytest.raises(cukiln.ArgumentError, match="expected an array of float32"):
        kernels["sum_lanes"][1, 1](np.ones(2), out)


def test_a_struct_pointer_is_checked_by_size(kernels):
    out = np.zeros(1, np.float32)
    for points in (floats().view("f4,f4,f4"), floats().reshape(2, 3)):
        out[0] = 0
        kernels["last_z"][1, 1](points, 2, out)
        assert out[0] == 5
    with pytest.raises(cukiln.ArgumentError, match="have 12 bytes"):
        kernels["last_z"][1, 1](np.zeros(2, "f8,f8,f8"), 2, out)


def test_half_and_bfloat16_are_told_apart(kernels):
    half, brain, out = np.float16([1.5]), np.array([2.25], ml_dtypes.bfloat16), floats(1)
    kernels["widen"][1, 1](half, brain, out)
    assert out[0] == 3.75
    with pytest.raises(
        cukiln.ArgumentError, match="array of float16, got an array of 1 x bfloat16"
    ):
        kernels["widen"][1, 1](brain, brain, out)


def test_overlapping_host_arrays_share_device_memory(kernels):
    values, seen = np.zeros(3, np.int32), np.zeros(1, np.int32)
    kernels["write_then_read"][1, 1](values[:2], values[1:], seen)
    assert seen[0] == 42
    assert values.tolist() == [0, 42, 0]


def test_directions_override_the_declaration(kernels):
    values = np.full(4, 10, np.int32)
    kernels["increment"][1, 4](cukiln.In(values))
    kernels["increment"][1, 4](cukiln.In(read_only(values.copy())))
    assert values.tolist() == [10] * 4
    kernels["increment"][1, 4](cukiln.InOut(values))
    assert values.tolist() == [11] * 4
    kernels["count"][1, 4](cukiln.Out(values))
    assert values.tolist() == [0, 1, 2, 3]


def test_any_dlpack_producer(saxpy):
    class Producer:
        def __init__(self, values):
            self.__dlpack__ = values.__dlpack__
            self.__dlpack_device__ = values.__dlpack_device__

    on_host, on_device = np.zeros(6, np.float32), cukiln.zeros(6, np.float32)
    for y in (on_host, on_device):
        saxpy[1, 32](2, Producer(read_only(floats())), Producer(y), 6)
        np.testing.assert_array_equal(np.asarray(y), 2 * floats())
    with pytest.raises(cukiln.ArgumentError, match="read-only"):
        saxpy[1, 32](2, floats(), Producer(read_only(floats())), 6)


def test_a_cuda_array_interface_that_names_no_gpu_memory_is_refused(saxpy):
    host = floats()

    class Impostor:
        __cuda_array_interface__ = host.__array_interface__

    with pytest.raises(cukiln.ArgumentError, match=r"\(const float\* x\).*on no GPU"):
        saxpy[1, 32](2, Impostor(), floats(), 6)
