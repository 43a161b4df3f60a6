// Reductions and scans.

constexpr unsigned whole_warp = 0xFFFFFFFF;

// Sums of floats are exact to compare as long as their order is fixed.
__global__ void tree_sum(const float* x, float* sums, int n) {
  extern __shared__ float partial[];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += x[i];
  }
  partial[threadIdx.x] = sum;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void shuffle_sum(const int* x, unsigned long long* total, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  long long sum = i < n ? 1LL * x[i] * x[i] : 0;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(whole_warp, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void row_argmax(const float* x, int* best, int columns) {
  const float* row = x + (blockIdx.x * blockDim.y + threadIdx.y) * columns;
  int index = threadIdx.x;
  for (int i = threadIdx.x; i < columns; i += 32) index = row[i] > row[index] ? i : index;
  for (int step = 16; step > 0; step /= 2) {
    int other = __shfl_xor_sync(whole_warp, index, step);
    if (row[other] > row[index] || (row[other] == row[index] && other < index)) index = other;
  }
  if (threadIdx.x == 0) best[blockIdx.x * blockDim.y + threadIdx.y] = index;
}

// The block that finishes last adds up the others' sums.
__global__ void last_block_sum(const double* x, volatile double* sums, unsigned* finished,
                               double* total) {
  __shared__ double values[50];
  values[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  if (threadIdx.x != 0) return;
  double sum = 0;
  for (double value : values) sum += value;
  sums[blockIdx.x] = sum;
  __threadfence();
  if (atomicInc(finished, gridDim.x) != gridDim.x - 1) return;
  __threadfence();
  for (int block = 0; block < gridDim.x; ++block) *total += sums[block];
}

__global__ void count_votes(const int* x, int* counts) {
  int value = x[blockIdx.x * blockDim.x + threadIdx.x];
  int odd = __syncthreads_count(value % 2);
  int all = __syncthreads_and(value > 5);
  int any = __syncthreads_or(value > 995);
  if (threadIdx.x == 0) counts[blockIdx.x] = odd * 4 + (all != 0) * 2 + (any != 0);
}

__global__ void doubling_scan(float* x) {
  __shared__ float buffers[2][100];
  int t = threadIdx.x, from = 0;
  buffers[0][t] = x[blockIdx.x * blockDim.x + t];
  for (int step = 1; step < blockDim.x; step *= 2, from ^= 1) {
    __syncthreads();
    buffers[from ^ 1][t] = buffers[from][t] + (t >= step ? buffers[from][t - step] : 0);
  }
  x[blockIdx.x * blockDim.x + t] = buffers[from][t];
}

__global__ void sweep_scan(int* x) {
  constexpr int n = 256;
  __shared__ int tree[n];
  int t = threadIdx.x;
  for (int i = t; i < n; i += blockDim.x) tree[i] = x[blockIdx.x * n + i];
  for (int step = 1; step < n; step *= 2) {
    __syncthreads();
    if (int right = 2 * step * (t + 1) - 1; right < n) tree[right] += tree[right - step];
  }
  if (t == 0) tree[n - 1] = 0;
  for (int step = n / 2; step > 0; step /= 2) {
    __syncthreads();
    if (int right = 2 * step * (t + 1) - 1; right < n) {
      int left = tree[right - step];
      tree[right - step] = tree[right];
      tree[right] += left;
    }
  }
  __syncthreads();
  for (int i = t; i < n; i += blockDim.x) x[blockIdx.x * n + i] = tree[i];
}

__device__ unsigned block_scan(unsigned value) {
  __shared__ unsigned warp_sums[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (int step = 1; step < 32; step *= 2) {
    unsigned below = __shfl_up_sync(whole_warp, value, step);
    if (lane >= step) value += below;
  }
  if (lane == 31) warp_sums[warp] = value;
  __syncthreads();
  for (int i = 0; i < warp; ++i) value += warp_sums[i];
  return value;
}

// A tile's state is a sum, under a flag that says whether it covers the earlier tiles too.
__global__ void look_back_scan(unsigned* x, unsigned long long* states, unsigned* tickets, int n) {
  constexpr unsigned long long own = 1ULL << 32, complete = 2ULL << 32;
  __shared__ unsigned tile, before;
  if (threadIdx.x == 0) tile = atomicAdd(tickets, 1);
  __syncthreads();
  int i = tile * blockDim.x + threadIdx.x;
  unsigned sum = block_scan(i < n ? x[i] : 0);
  if (threadIdx.x == blockDim.x - 1) {
    atomicExch(&states[tile], own | sum);
    unsigned prefix = 0;
    for (int earlier = int(tile) - 1; earlier >= 0; --earlier) {
      unsigned long long state = 0;
      while (state == 0) state = atomicAdd(&states[earlier], 0);
      prefix += unsigned(state);
      if (state & complete) break;
    }
    atomicExch(&states[tile], complete | (prefix + sum));
    before = prefix;
  }
  __syncthreads();
  if (i < n) x[i] = before + sum;
}

__global__ void compact(const int* x, int* kept, int n) {
  int count = 0;
  for (int i = threadIdx.x; i - int(threadIdx.x) < n; i += 32) {
    bool keeps = i < n && x[i] % 3 == 0;
    unsigned keepers = __ballot_sync(whole_warp, keeps);
    if (keeps) kept[count + __popc(keepers & ((1U << threadIdx.x) - 1))] = x[i];
    count += __popc(keepers);
  }
}
