"""The buffers of an inference loop: pinned and device memory, joined by copies on one stream."""

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda

import cukiln

SIZE = 1000

relu = cukiln.compile("""
__global__ void relu(const float* in, float* out) {
    out[threadIdx.x] = fmaxf(in[threadIdx.x], 0);
}""")["relu"]


def execute_async(bindings: list[int], stream_handle: int) -> None:
    """Stands for an engine such as TensorRT: another library, which is given only integers."""
    relu[1, SIZE, cukiln.Stream.borrow(stream_handle)](*map(cukiln.Pointer, bindings))


host_input, host_output = (cuda.pagelocked_empty(SIZE, np.float32) for _ in range(2))
device_input, device_output = (cuda.mem_alloc(host_input.nbytes) for _ in range(2))
stream = cuda.Stream()

right = 0
for batch in np.random.default_rng().standard_normal((5, SIZE), np.float32):
    np.copyto(host_input, batch)
    cuda.memcpy_htod_async(device_input, host_input, stream)
    execute_async([int(device_input), int(device_output)], stream.handle)
    cuda.memcpy_dtoh_async(host_output, device_output, stream)
    stream.synchronize()
    right += np.array_equal(host_output, np.maximum(batch, 0))

print(f"{right} of 5 batches equal NumPy's")
