"""`cp.async` and `mbarrier`. Pipelines built on them are in the differential suite."""

import numpy as np
import pytest

import cukiln

X = np.arange(1, 129, dtype=np.int32)


def run(body):
    source = f"""#include <cuda_pipeline.h>
    #include <cuda_awbarrier_primitives.h>
    __global__ void k(const int* x, int* y) {{
        __shared__ alignas(16) int tile[128];
        __shared__ __mbarrier_t barrier;
        const int t = threadIdx.x;
        {body}
    }}"""
    y = np.zeros(32, np.int32)
    cukiln.compile(source)["k"][1, 32](X, y)
    return y


def test_a_short_copy_fills_the_rest_with_zeros():
    y = run("""
        __pipeline_memcpy_async(tile + 4 * t, x + 4 * t, 16, 4);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        y[t] = tile[4 * t + 2] + tile[4 * t + 3];""")
    assert (y == X[2::4]).all()


@pytest.mark.cpu_only
def test_a_copy_that_is_not_waited_for_has_not_landed():
    y = run("""
        tile[32 + t] = 1000;
        __pipeline_memcpy_async(tile + t, x + t, 4);
        __pipeline_commit();
        __pipeline_memcpy_async(tile + 32 + t, x + t, 4);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        y[t] = tile[t] + tile[32 + t];""")
    assert (y == X[:32] + 1000).all()


def test_a_barrier_counts_down_and_lets_threads_drop_out():
    y = run("""
        if (t == 0) __mbarrier_init(&barrier, 32);
        __syncthreads();
        tile[t] = x[t];
        if (t >= 16) return void(__mbarrier_arrive_and_drop(&barrier));
        for (int phase = 0; phase < 2; ++phase) {
            const auto token = __mbarrier_arrive(&barrier);
            while (!__mbarrier_test_wait(&barrier, token)) {}
        }
        y[t] = tile[t + 16];""")
    assert y.tolist() == [*X[16:32], *[0] * 16]


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("__mbarrier_arrive(&barrier);", "kernel.cu:7.* mbarrier has not been initialised"),
        ("__pipeline_memcpy_async(tile, x + 4 * t + 4, 16);", "16 bytes past the end of `x`"),
        ("__pipeline_memcpy_async(tile + 97 + t, x, 4);", ":7.* 4 bytes past the end of `tile`"),
    ],
)
def test_faults(body, problem):
    with pytest.raises(cukiln.KernelFault, match=problem):
        run(body)
