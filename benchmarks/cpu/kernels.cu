// What the CPU device is timed on. plain.cpp has the same algorithms in ordinary C++.

__global__ void mandelbrot(int* steps, int width, int height, int most_steps) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) return;
  const float cx = -2.0F + column * (3.0F / width);
  const float cy = -1.0F + row * (2.0F / height);
  float x = 0;
  float y = 0;
  int step = 0;
  for (; step < most_steps && x * x + y * y <= 4; ++step) {
    const float next_x = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next_x;
  }
  steps[row * width + column] = step;
}

__global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

template <int tile>
__global__ void product(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = blockIdx.x * tile + x;
  const int row = blockIdx.y * tile + y;
  float sum = 0;
  for (int first = 0; first < n; first += tile) {
    a_tile[y][x] = row < n && first + x < n ? a[row * n + first + x] : 0;
    b_tile[y][x] = column < n && first + y < n ? b[(first + y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

// Each block needs 16 KiB of shared memory, and counts itself.
__global__ void count_blocks(int* count) {
  __shared__ volatile int scratch[4096];
  scratch[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(count, scratch[blockDim.x - 1]);
}
