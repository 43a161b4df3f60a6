"""Multiplies two arrays. Nothing here knows of cukiln: start it with `cukiln run multiply.py`."""

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as drv
from pycuda.compiler import SourceModule

multiply = SourceModule("""
__global__ void multiply(float* product, float* left, float* right) {
    product[threadIdx.x] = left[threadIdx.x] * right[threadIdx.x];
}""").get_function("multiply")

left, right = np.random.default_rng().standard_normal((2, 400), np.float32)
product = np.zeros_like(left)
multiply(drv.Out(product), drv.In(left), drv.In(right), block=(400, 1, 1), grid=(1, 1))

print(f"{np.count_nonzero(product == left * right)} of 400 products equal NumPy's")
