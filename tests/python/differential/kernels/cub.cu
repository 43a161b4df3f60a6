#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

constexpr int threads = 96, items = 3;

__global__ void cub_sort(float* keys, int* order) {
  using Sort = cub::BlockRadixSort<float, threads, items, int>;
  __shared__ Sort::TempStorage storage;
  int first = (blockIdx.x * threads + threadIdx.x) * items, positions[items];
  float own[items];
  for (int i = 0; i < items; ++i) own[i] = keys[positions[i] = first + i];
  Sort(storage).Sort(own, positions);
  for (int i = 0; i < items; ++i) keys[first + i] = own[i], order[first + i] = positions[i];
}

__global__ void cub_scan(long long* x) {
  using Scan = cub::BlockScan<long long, threads>;
  __shared__ Scan::TempStorage storage;
  long long own[items], *first = x + (blockIdx.x * threads + threadIdx.x) * items;
  for (int i = 0; i < items; ++i) own[i] = first[i];
  Scan(storage).ExclusiveSum(own, own);
  for (int i = 0; i < items; ++i) first[i] = own[i];
}

__global__ void cub_reduce(const int* x, int* sums) {
  using Reduce = cub::BlockReduce<int, 10, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 7>;
  __shared__ Reduce::TempStorage storage;
  int sum = Reduce(storage).Sum(x[(blockIdx.x * 7 + threadIdx.y) * 10 + threadIdx.x]);
  if (threadIdx.x == 0 && threadIdx.y == 0) sums[blockIdx.x] = sum;
}
