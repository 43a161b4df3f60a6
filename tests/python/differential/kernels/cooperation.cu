// Cooperative groups, libcu++'s atomics and barriers, and asynchronous copies.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

__global__ void group_tiles(const int* x, int4* out) {
  auto block = cg::this_thread_block();
  auto warp = cg::tiled_partition<32>(block);
  int t = blockIdx.x * block.size() + block.thread_rank(), value = x[t];
  out[t] = {cg::reduce(cg::tiled_partition<8>(block), value, cg::plus<int>()),
            cg::reduce(cg::tiled_partition<64>(block), value, cg::greater<int>()),
            cg::inclusive_scan(cg::tiled_partition<16>(block), value),
            cg::exclusive_scan(cg::labeled_partition(warp, value % 3), value)};
}

__global__ void grid_smoothing(int* x, int steps) {
  auto grid = cg::this_grid();
  int i = grid.thread_rank(), n = grid.size();
  for (int step = 0; step < steps; ++step) {
    int mean = (x[i] + x[(i + 77) % n] + x[n - 1 - i]) / 3;
    grid.sync();
    x[i] = mean + i % 5;
    grid.sync();
  }
}

__global__ void libcu_atomics(const int* x, int* totals) {
  using Total = cuda::atomic_ref<int, cuda::thread_scope_device>;
  int value = x[blockIdx.x * blockDim.x + threadIdx.x];
  Total(totals[0]).fetch_add(value, cuda::memory_order_relaxed);
  Total(totals[1]).fetch_max(value, cuda::memory_order_acq_rel);
  Total(totals[2]).fetch_xor(value);
  Total product(totals[3]);
  int seen = product.load(cuda::memory_order_acquire);
  while (!product.compare_exchange_weak(seen, seen * (value + 1) % 10007)) {
  }
}

__global__ void double_buffered_copy(const int4* x, int* sums, int tiles) {
  __shared__ int4 buffers[2][40];
  int t = threadIdx.x, sum = 0;
  for (int tile = 0; tile <= tiles; ++tile) {
    if (tile < tiles) __pipeline_memcpy_async(&buffers[tile % 2][t], &x[tile * 40 + t], 16);
    __pipeline_commit();
    if (tile == 0) continue;
    __pipeline_wait_prior(1);
    __syncthreads();
    int4 v = buffers[(tile - 1) % 2][39 - t];
    sum += v.x - v.y + v.z * tile + v.w;
    __syncthreads();
  }
  sums[t] = sum;
}

__global__ void block_pipeline(const int* x, int* sums, int tiles) {
  constexpr int stages = 2, size = 64;
  __shared__ int buffers[stages][size];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, stages> state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  int sum = 0;
  for (int tile = 0, fetched = 0; tile < tiles; ++tile) {
    for (; fetched < tiles && fetched < tile + stages; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, buffers[fetched % stages], x + fetched * size,
                         cuda::aligned_size_t<4>(sizeof buffers[0]), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += buffers[tile % stages][(threadIdx.x + tile) % size] * tile;
    pipeline.consumer_release();
  }
  sums[threadIdx.x] = sum;
}

__global__ void split_barrier(int* x, int steps) {
  __shared__ int values[70];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  int value = x[threadIdx.x];
  for (int step = 0; step < steps; ++step) {
    values[threadIdx.x] = value;
    auto token = barrier.arrive();
    value /= 2;
    barrier.wait(cuda::std::move(token));
    value += values[(threadIdx.x + 33) % blockDim.x];
    barrier.arrive_and_wait();
  }
  x[threadIdx.x] = value;
}
