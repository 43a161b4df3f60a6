"""Grids, blocks and shared memory."""

import numpy as np
import pytest

import cukiln


@pytest.fixture(scope="module")
def kernels():
    return cukiln.compile("""
        __global__ void visit(int* visits, int nx, int ny, int nz) {
            int x = blockIdx.x * blockDim.x + threadIdx.x;
            int y = blockIdx.y * blockDim.y + threadIdx.y;
            int z = blockIdx.z * blockDim.z + threadIdx.z;
            if (x < nx && y < ny && z < nz) atomicAdd(&visits[(z * ny + y) * nx + x], 1);
        }
        __global__ void __launch_bounds__(96) narrow(int* threads) { atomicAdd(threads, 1); }
        __global__ void reverse(int* values, int n) {
            extern __shared__ int tile[];
            for (int i = threadIdx.x; i < n; i += blockDim.x) tile[i] = values[i];
            __syncthreads();
            for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = tile[n - 1 - i];
        }
        __global__ void nothing() {}
    """)


@pytest.mark.parametrize(
    ("grid", "block"), [((2, 3, 2), (4, 2, 3)), ([8, 6, 6], 1), (1, (np.int64(8), 6, 6))]
)
def test_each_thread_runs_once(kernels, grid, block):
    visits = np.zeros((5, 6, 7), np.int32)
    kernels["visit"][grid, block](visits, 7, 6, 5)
    assert (visits == 1).all()


@pytest.mark.parametrize("size", [1, 33, 1000, (1, 700), (70, 9), (3, 2, 300), (40, 11, 5)])
def test_over_covers_the_problem(kernels, size):
    extents = (*np.atleast_1d(size), 1, 1)[:3]
    visits = np.zeros(extents[::-1], np.int32)
    kernels["visit"].over(size)(visits, *extents)
    assert (visits == 1).all()


def test_over_respects_launch_bounds(kernels):
    launcher = kernels["narrow"].over(960)
    threads = np.zeros(1, np.int32)
    launcher(threads)
    assert (launcher.grid, launcher.block, threads[0]) == ((10, 1, 1), (96, 1, 1), 960)


def test_over_takes_64_bit_sizes(kernels):
    launcher = kernels["nothing"].over(2**33 + 1)
    assert launcher.grid[0] * launcher.block[0] > 2**33


def test_an_empty_grid_does_nothing_but_is_checked(kernels):
    threads = np.zeros(1, np.int32)
    narrow = kernels["narrow"]
    for launcher in (narrow[0, 32], narrow[(4, 0), 32], narrow[0, 0], narrow.over(0)):
        launcher(cukiln.Out(threads))
        assert threads[0] == 0
        with pytest.raises(cukiln.ArgumentError):
            launcher(1.5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ((2**31, 1), "grid.x is 2147483648, but .* allows 0 to 2147483647"),
        ((2**32 + 1, 1), "grid.x is 4294967297"),
        ((2**70, 1), "64 bits"),
        (((1, 65536), 1), "grid.y is 65536, but .* 65535"),
        ((-1, 1), "grid.x is -1"),
        ((1, 0), "block.x is 0, but .* allows 1 to 1024"),
        ((1, 1025), "block.x is 1025"),
        ((1, (1, 1, 65)), "block.z is 65, but .* 64"),
        ((1, (64, 32)), "2048 threads, but .* allows 1024"),
        ((1, 97), "97 threads, but .*__launch_bounds__ allow 96"),
        ((1, 1, None, 2**20), "shared_bytes is 1048576"),
        ((1, 1, None, 2**32), "shared_bytes is 4294967296"),
        ((1, 1, None, -1), "shared_bytes is -1"),
    ],
)
def test_limits_are_named_and_the_next_launch_works(kernels, settings, message):
    threads = cukiln.zeros(1, np.int32)
    with pytest.raises(cukiln.LaunchError, match=f"narrow: .*{message}"):
        kernels["narrow"][settings](threads)
    kernels["narrow"][2, 3](threads)
    assert threads.numpy()[0] == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (4, r"nothing\[grid, block\]"),
        ((1, 1, None, 0, 0), r"nothing\[grid, block\]"),
        ((1000 / 256, 256), "the grid takes integers, but got 3.90625. Divide with //"),
        ((1, (1, 1, 1, 1)), "1 to 3 dimensions"),
        ((1, 1, 4096), r"\[grid, block, stream, shared_bytes\]"),
    ],
)
def test_malformed_settings(kernels, settings, message):
    with pytest.raises(cukiln.ArgumentError, match=message):
        kernels["nothing"][settings]


def test_a_call_without_settings_says_what_to_write(kernels):
    with pytest.raises(cukiln.ArgumentError, match=r"nothing\[grid, block\]"):
        kernels["nothing"]()


@pytest.mark.parametrize("kibibytes", [1, 48, 96, 64])
def test_dynamic_shared_memory_is_opted_into(kernels, kibibytes):
    values = np.arange(kibibytes * 256, dtype=np.int32)
    kernels["reverse"][1, 256, 0, values.nbytes](values, values.size)
    np.testing.assert_array_equal(values, np.arange(values.size)[::-1])


def test_launchers_keep_their_own_settings(kernels):
    kernel = kernels["nothing"]
    kept = [kernel[blocks, 32] for blocks in (1, 2, 3)]
    assert [kernel[blocks, 32].grid[0] for blocks in (4, 5)] == [4, 5]
    assert [launcher.grid[0] for launcher in kept] == [1, 2, 3]


def test_a_launcher_keeps_its_module_alive(saxpy_source):
    launcher = cukiln.compile(saxpy_source)["saxpy"][1, 32]
    y = np.zeros(4, np.float32)
    for _ in range(3):
        launcher(1, np.ones(4, np.float32), y, 4)
    assert y.tolist() == [3] * 4


@pytest.mark.cpu_only
def test_a_fault_names_the_kernel_as_the_source_does():
    module = cukiln.compile("namespace ns { __global__ void wild(int* p) { p[1] = 1; } }")
    with pytest.raises(cukiln.KernelFault, match="ns::wild"):
        module["ns::wild"][1, 1](np.zeros(1, np.int32))


def test_a_fault_is_raised_as_one(python):
    result = python("""
        import cukiln
        wild = cukiln.compile("__global__ void wild(int* p) { *p = 1; }")["wild"]
        wild[1, 1](None)
        try:
            cukiln.synchronize()
        except cukiln.KernelFault:
            print("fault")
    """)
    assert (result.stdout, result.stderr, result.returncode) == ("fault\n", "", 0)
