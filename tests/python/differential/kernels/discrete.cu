// Sorting, counting, searching and hashing.

__global__ void bitonic_sort(float* x) {
  extern __shared__ float keys[];
  unsigned t = threadIdx.x;
  keys[t] = x[blockIdx.x * blockDim.x + t];
  for (unsigned size = 2; size <= blockDim.x; size *= 2) {
    for (unsigned step = size / 2; step > 0; step /= 2) {
      __syncthreads();
      unsigned other = t ^ step;
      if (other < t) continue;
      float a = keys[t], b = keys[other];
      if ((a > b) == ((t & size) == 0)) keys[t] = b, keys[other] = a;
    }
  }
  __syncthreads();
  x[blockIdx.x * blockDim.x + t] = keys[t];
}

__global__ void odd_even_sort(short* x, int n) {
  short* row = x + blockIdx.x * n;
  for (int phase = 0; phase < n; ++phase) {
    int i = 2 * threadIdx.x + phase % 2;
    if (i + 1 < n && row[i] > row[i + 1]) {
      short larger = row[i];
      row[i] = row[i + 1];
      row[i + 1] = larger;
    }
    __syncthreads();
  }
}

__global__ void median_by_insertion(const unsigned char* x, unsigned char* medians, int n) {
  constexpr int window = 15;
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  if (first + window > n) return;
  unsigned char sorted[window];
  for (int i = 0; i < window; ++i) {
    int j = i;
    for (; j > 0 && sorted[j - 1] > x[first + i]; --j) sorted[j] = sorted[j - 1];
    sorted[j] = x[first + i];
  }
  medians[first] = sorted[window / 2];
}

__global__ void merge(const int* a, const int* b, int* merged, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  bool from_b = threadIdx.y == 1;
  int key = (from_b ? b : a)[i], low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (from_b ? a[middle] <= key : b[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  merged[i + low] = key;
}

__global__ void shared_histogram(const uchar4* pixels, unsigned* bins, int n) {
  __shared__ unsigned own[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) own[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    uchar4 pixel = pixels[i];
    atomicAdd(&own[(77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8], pixel.w);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += blockDim.x) atomicAdd(&bins[i], own[i]);
}

__global__ void aggregated_histogram(const int* x, int* bins, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned present = __ballot_sync(0xFFFFFFFF, i < n);
  if (i >= n) return;
  unsigned peers = __match_any_sync(present, x[i]);
  if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(&bins[x[i]], __popc(peers));
}

__global__ void breadth_first_search(const int* starts, const int* edges, int* depths) {
  __shared__ int queues[2][1024], sizes[2];
  if (threadIdx.x == 0) queues[0][0] = 0, sizes[0] = 1, depths[0] = 0;
  for (int depth = 0;; ++depth) {
    int now = depth % 2, next = 1 - now;
    __syncthreads();
    int size = sizes[now];
    if (size == 0) return;
    if (threadIdx.x == 0) sizes[next] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
      int node = queues[now][i];
      for (int edge = starts[node]; edge < starts[node + 1]; ++edge) {
        if (atomicCAS(&depths[edges[edge]], -1, depth + 1) != -1) continue;
        queues[next][atomicAdd(&sizes[next], 1)] = edges[edge];
      }
    }
  }
}

__global__ void edit_distance(const char* a, const char* b, int* last_row) {
  constexpr int n = 45;
  __shared__ int table[n + 1][n + 1];
  int i = threadIdx.x + 1;
  table[i][0] = table[0][i] = i;
  if (i == 1) table[0][0] = 0;
  for (int diagonal = 2; diagonal <= 2 * n; ++diagonal) {
    __syncthreads();
    int j = diagonal - i;
    if (j < 1 || j > n) continue;
    int change = table[i - 1][j - 1] + (a[blockIdx.x * n + i - 1] != b[blockIdx.x * n + j - 1]);
    table[i][j] = min(change, min(table[i - 1][j], table[i][j - 1]) + 1);
  }
  __syncthreads();
  last_row[blockIdx.x * n + i - 1] = table[n][i];
}

__device__ unsigned long long mix(unsigned long long x) {
  for (int round = 0; round < 4; ++round) {
    x = (x ^ x >> 29) * 0x9E3779B97F4A7C15 + __umul64hi(x, x);
    x ^= __funnelshift_l(x, x >> 32, x >> 59) + __brevll(x) % 1000003 + __byte_perm(x, 0, 0x0123);
  }
  return x;
}

__global__ void hash(unsigned long long* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = mix(x[i]);
}

// Which slot a key gets depends on the schedule, but not how many different keys there are.
__global__ void count_distinct(const int* keys, int* slots, int capacity, int* count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int slot = mix(keys[i]) % capacity;; slot = (slot + 1) % capacity) {
    int found = atomicCAS(&slots[slot], -1, keys[i]);
    if (found == -1) atomicAdd(count, 1);
    if (found == -1 || found == keys[i]) return;
  }
}

__global__ void game_of_life(unsigned char* cells, int steps) {
  constexpr int width = 19, height = 13;
  __shared__ bool alive[height][width];
  int x = threadIdx.x, y = threadIdx.y;
  unsigned char& cell = cells[(blockIdx.x * height + y) * width + x];
  for (int step = 0; step < steps; ++step) {
    alive[y][x] = cell;
    __syncthreads();
    int around = 0;
    for (int i = 0; i < 9; ++i) {
      around += alive[(y + height - 1 + i / 3) % height][(x + width - 1 + i % 3) % width];
    }
    cell = around == 3 || (around == 4 && cell);
    __syncthreads();
  }
}
