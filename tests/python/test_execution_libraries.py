"""Kernels that are built on NVIDIA's device-side libraries."""

import numpy as np

import cukiln


def test_cooperative_groups():
    k = cukiln.compile("""
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cooperative_groups/scan.h>
    namespace cg = cooperative_groups;
    __global__ void k(const int* in, int* out, int* odd_total) {
        auto block = cg::this_thread_block();
        int t = block.thread_rank(), x = in[t];
        out[t] = cg::reduce(cg::tiled_partition<8>(block), x, cg::plus<int>());
        out[128 + t] = cg::reduce(cg::tiled_partition<64>(block), x, cg::greater<int>());
        out[256 + t] = cg::inclusive_scan(cg::tiled_partition<32>(block), x);
        if (x % 2) {
            auto odd = cg::coalesced_threads();
            float sum = cg::reduce(odd, float(x), cg::plus<float>());
            if (odd.thread_rank() == 0) atomicAdd(odd_total, int(sum));
        }
    }""")["k"]
    x = np.random.default_rng(9).integers(0, 1000, 128, np.int32)
    out, odd_total = np.zeros((3, 128), np.int32), np.zeros(1, np.int32)
    k[1, 128](x, out, odd_total)
    np.testing.assert_array_equal(out[0], x.reshape(-1, 8).sum(1).repeat(8))
    np.testing.assert_array_equal(out[1], x.reshape(-1, 64).max(1).repeat(64))
    np.testing.assert_array_equal(out[2], x.reshape(-1, 32).cumsum(1).ravel())
    assert odd_total[0] == x[x % 2 == 1].sum()


def test_cub_warp_and_block_algorithms():
    k = cukiln.compile("""
    #include <cub/block/block_radix_sort.cuh>
    #include <cub/block/block_reduce.cuh>
    #include <cub/block/block_scan.cuh>
    #include <cub/warp/warp_reduce.cuh>
    __global__ void k(float* keys, float* scanned, float* totals, float* warp_totals) {
        int t = blockIdx.x * 128 + threadIdx.x;
        float own[4], prefixes[4];
        for (int i = 0; i < 4; ++i) own[i] = keys[4 * t + i];
        __shared__ cub::WarpReduce<float>::TempStorage for_warp[4];
        __shared__ cub::BlockReduce<float, 128>::TempStorage for_reduce;
        __shared__ cub::BlockScan<float, 128>::TempStorage for_scan;
        __shared__ cub::BlockRadixSort<float, 128, 4>::TempStorage for_sort;
        float warp_total = cub::WarpReduce<float>(for_warp[threadIdx.x / 32]).Sum(own[0]);
        if (t % 32 == 0) warp_totals[t / 32] = warp_total;
        float total = cub::BlockReduce<float, 128>(for_reduce).Sum(own);
        if (threadIdx.x == 0) totals[blockIdx.x] = total;
        cub::BlockScan<float, 128>(for_scan).InclusiveSum(own, prefixes);
        cub::BlockRadixSort<float, 128, 4>(for_sort).Sort(own);
        for (int i = 0; i < 4; ++i) keys[4 * t + i] = own[i], scanned[4 * t + i] = prefixes[i];
    }""")["k"]
    x = np.random.default_rng(10).integers(-1000, 1000, (3, 512)).astype(np.float32)
    keys, scanned = x.copy(), np.zeros_like(x)
    totals, warp_totals = np.zeros(3, np.float32), np.zeros(12, np.float32)
    k[3, 128](keys, scanned, totals, warp_totals)
    np.testing.assert_array_equal(keys, np.sort(x))
    np.testing.assert_array_equal(scanned, x.cumsum(1))
    np.testing.assert_array_equal(totals, x.sum(1))
    np.testing.assert_array_equal(warp_totals, x[:, ::4].reshape(12, 32).sum(1))


def test_libcudacxx_atomics_publish_data_between_blocks():
    k = cukiln.compile("""
    #include <cuda/atomic>
    __global__ void k(int* turn, int* sums) {
        cuda::atomic_ref<int, cuda::thread_scope_device> flag(*turn);
        int block = blockIdx.x;
        while (flag.load(cuda::memory_order_acquire) != block) {}
        sums[block + 1] = sums[block] + block;
        flag.fetch_add(1, cuda::memory_order_release);
    }""")["k"]
    sums = np.zeros(21, np.int32)
    k[20, 1](np.zeros(1, np.int32), sums)
    np.testing.assert_array_equal(sums[1:], np.arange(20).cumsum())
