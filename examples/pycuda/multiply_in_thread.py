"""Makes a context in a thread and never pops it, which under PyCUDA aborts the process."""

import threading

import numpy as np
import pycuda.driver as drv
from pycuda.compiler import SourceModule

left, right = np.random.default_rng().standard_normal((2, 400), np.float32)
product = np.zeros_like(left)


def work() -> None:
    drv.Device(0).make_context()
    multiply = SourceModule("""
    __global__ void multiply(float* product, float* left, float* right) {
        product[threadIdx.x] = left[threadIdx.x] * right[threadIdx.x];
    }""").get_function("multiply")
    multiply(drv.Out(product), drv.In(left), drv.In(right), block=(400, 1, 1), grid=(1, 1))


drv.init()
worker = threading.Thread(target=work)
worker.start()
worker.join()

print(f"{np.count_nonzero(product == left * right)} of 400 products equal NumPy's")
