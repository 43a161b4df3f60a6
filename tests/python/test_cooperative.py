"""Blocks that wait for each other, with and without a cooperative launch."""

import os

import numpy as np
import pytest

import cukiln

SOURCE = """
#include <cooperative_groups.h>

// Each round, every thread takes the value of the thread one block further on.
template <class Barrier>
__device__ void rotate(volatile int* x, int rounds, Barrier barrier) {
    extern __shared__ int kept[];
    int n = gridDim.x * gridDim.y * blockDim.x;
    int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    for (int round = 0; round < rounds; ++round) {
        kept[threadIdx.x] = x[(i + blockDim.x) % n];
        barrier();
        x[i] = kept[threadIdx.x];
        barrier();
    }
}

__global__ void by_grid_sync(int* x, int rounds) {
    auto grid = cooperative_groups::this_grid();
    rotate(x, rounds, [&] { grid.sync(); });
}

__global__ void by_hand(int* x, int rounds, int* arrivals, bool polls_atomically) {
    int goal = 0;
    rotate(x, rounds, [&] {
        __threadfence();
        __syncthreads();
        goal += gridDim.x;
        if (threadIdx.x == 0) {
            atomicAdd(arrivals, 1);
            while ((polls_atomically ? atomicAdd(arrivals, 0) : *(volatile int*)arrivals) < goal) {}
        }
        __syncthreads();
    });
}

__global__ void bare() { cooperative_groups::this_grid().sync(); }
"""


@pytest.fixture(scope="module")
def module():
    return cukiln.compile(SOURCE)


def assert_rotates(launcher, *arguments):
    block = launcher.block[0]
    start = np.arange(np.prod(launcher.grid) * block, dtype=np.int32)
    x = start.copy()
    launcher(x, 3, *arguments)
    np.testing.assert_array_equal(x, np.roll(start, -3 * block))


@pytest.mark.parametrize(("grid", "block"), [(1, 1), (100, 96), ((7, 5), 33)])
def test_grid_sync(module, grid, block):
    assert_rotates(module["by_grid_sync"].cooperative[grid, block, cukiln.Stream(), 4 * block])


def test_the_largest_grid_runs_and_one_more_block_is_refused_with_the_limit(module):
    kernel, shared_bytes = module["by_grid_sync"], 60_000
    most = kernel.max_cooperative_blocks(32, shared_bytes)
    assert 0 < most < kernel.max_cooperative_blocks(32)
    assert_rotates(kernel.cooperative[most, 32, None, shared_bytes])
    with pytest.raises(cukiln.LaunchError, match=f"has {most + 1} blocks.* at most {most} "):
        assert_rotates(kernel.cooperative[most + 1, 32, None, shared_bytes])


def test_only_a_cooperative_launch_has_a_valid_grid(python):
    # In a new process, because a GPU goes on showing the workspace of its last cooperative launch.
    child = python("""
        import cukiln, numpy as np
        out, kernel = np.zeros(1, bool), cukiln.compile('''#include <cooperative_groups.h>
            __global__ void k(bool* out) { *out = cooperative_groups::this_grid().is_valid(); }
        ''')["k"]
        for launchers in (kernel, kernel.cooperative):
            launchers[1, 1](out)
            print(out[0])""")
    assert child.stdout.split() == ["False", "True"], child.stderr


def test_a_kernel_without_parameters_on_two_streams_at_once(module):
    for stream in [cukiln.Stream(), cukiln.Stream()] * 5:
        module["bare"].cooperative[20, 64, stream]()
    cukiln.synchronize()


def test_settings_and_arguments_are_checked_as_usual(module):
    kernel = module["bare"]
    with pytest.raises(cukiln.ArgumentError, match="grid, block"):
        kernel.cooperative[4]
    with pytest.raises(cukiln.ArgumentError):
        kernel.cooperative[1, 1](5)
    with pytest.raises(cukiln.LaunchError, match="block"):
        kernel.max_cooperative_blocks(2048)


@pytest.mark.cpu_only
def test_grid_sync_in_an_ordinary_launch_says_what_to_do(module):
    with pytest.raises(
        cukiln.KernelFault, match=r"kernel\.cu:\d+.*\.cooperative\[.*\n.*grid\.sync"
    ):
        assert_rotates(module["by_grid_sync"][2, 32, None, 128])


@pytest.mark.parametrize("polls_atomically", [False, True])
def test_a_hand_made_barrier_in_an_ordinary_launch(module, polls_atomically):
    arrivals = cukiln.zeros(1, np.int32)
    assert_rotates(module["by_hand"][48, 64, None, 256], arrivals, polls_atomically)


@pytest.mark.cpu_only
def test_polling_makes_only_so_many_blocks_resident():
    linger = cukiln.compile("""
    __global__ void linger(int* resident, int* most) {
        if (threadIdx.x != 0) return;
        atomicMax(most, atomicAdd(resident, 1) + 1);
        for (int i = 0; i < 3000; ++i) __nanosleep(1);
        atomicSub(resident, 1);
    }""")["linger"]
    most = np.zeros(1, np.int32)
    linger[5000, 32](np.zeros(1, np.int32), most)
    assert 1 < most[0] <= 1024 + os.cpu_count()


def test_blocks_know_their_multiprocessor_and_their_launch():
    where = cukiln.compile("""__global__ void where(unsigned (*sm)[2], unsigned long long* grid) {
        asm("mov.u32 %0, %%smid;" : "=r"(sm[blockIdx.x][0]));
        asm("mov.u32 %0, %%nsmid;" : "=r"(sm[blockIdx.x][1]));
        asm("mov.u64 %0, %%gridid;" : "=l"(*grid));
    }""")["where"]
    sm, first, second = np.zeros((500, 2), np.uint32), *np.zeros((2, 1), np.uint64)
    where[500, 1](sm, first)
    where[500, 1](sm, second)
    assert (sm[:, 0] < sm[:, 1]).all()
    assert len(set(sm[:, 0])) > 1 or sm[0, 1] == 1
    assert first != second


@pytest.mark.cpu_only
def test_a_long_chain_of_blocks_that_each_wait_for_the_last():
    chain = cukiln.compile("""__global__ void chain(volatile int* sums) {
        if (threadIdx.x != 0) return;
        while (sums[blockIdx.x] == 0) {}
        sums[blockIdx.x + 1] = sums[blockIdx.x] + 1;
    }""")["chain"]
    sums = np.zeros(100_001, np.int32)
    sums[0] = 1
    chain[100_000, 64](sums)
    assert sums[-1] == 100_001
