// Linear algebra, physics and neural networks. A kernel whose results are compared bit for bit
// spells out each fused multiply-add, which leaves the compilers no choice of roundings.

__global__ void saxpy(float a, const float4* x, float4* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 u = x[i], v = y[i];
  y[i] = {fmaf(a, u.x, v.x), fmaf(a, u.y, v.y), fmaf(a, u.z, v.z), fmaf(a, u.w, v.w)};
}

__global__ void tiled_product(const float* a, const float* b, float* c, int rows, int inner,
                              int columns) {
  constexpr int tile = 16;
  __shared__ float left[tile][tile], right[tile][tile];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
  float sum = 0;
  for (int k = 0; k < inner; k += tile) {
    left[y][x] = row < rows && k + x < inner ? a[row * inner + k + x] : 0;
    right[y][x] = k + y < inner && column < columns ? b[(k + y) * columns + column] : 0;
    __syncthreads();
    for (int i = 0; i < tile; ++i) sum = fmaf(left[y][i], right[i][x], sum);
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

__global__ void quantised_product(const int* a, const int* b, signed char* c, int words) {
  int sum = 0;
  for (int k = 0; k < words; ++k) {
    sum = __dp4a(a[threadIdx.y * words + k], b[threadIdx.x * words + k], sum);
  }
  c[threadIdx.y * blockDim.x + threadIdx.x] = max(-128, min(127, __float2int_rn(sum / 300.0F)));
}

__global__ void transpose(const double* in, double* out, int rows, int columns) {
  __shared__ double tile[32][33];
  int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += blockDim.y) {
    if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += blockDim.y) {
    if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
  }
}

__global__ void heat_stencil(const double* in, double* out, int nx, int ny, int nz) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z, i = (z * ny + y) * nx + x;
  if (x < 1 || y < 1 || z < 1 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1) return;
  double around =
      in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - nx * ny] + in[i + nx * ny];
  out[i] = fma(0.1, fma(-6.0, in[i], around), in[i]);
}

__constant__ float weights[5] = {0.06F, 0.24F, 0.4F, 0.24F, 0.06F};

__global__ void convolution(const unsigned char* image, float* out, int width, int height) {
  constexpr int radius = 2, tile = 12, span = tile + 2 * radius;
  __shared__ float patch[span][span];
  for (int i = threadIdx.y * tile + threadIdx.x; i < span * span; i += tile * tile) {
    int x = min(max(int(blockIdx.x) * tile + i % span - radius, 0), width - 1);
    int y = min(max(int(blockIdx.y) * tile + i / span - radius, 0), height - 1);
    patch[i / span][i % span] = image[y * width + x];
  }
  __syncthreads();
  float sum = 0;
  for (int j = 0; j <= 2 * radius; ++j) {
    for (int i = 0; i <= 2 * radius; ++i) {
      sum = fmaf(weights[j] * weights[i], patch[threadIdx.y + j][threadIdx.x + i], sum);
    }
  }
  int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
  if (x < width && y < height) out[y * width + x] = sum;
}

__global__ void sparse_product(const int* __restrict__ starts, const int* __restrict__ columns,
                               const double* __restrict__ values, const double* __restrict__ x,
                               double* y, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum = fma(values[i], x[columns[i]], sum);
  y[row] = sum;
}

__global__ void mandelbrot(unsigned short* counts, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float2 c = {fmaf(x, 3.0F / width, -2), fmaf(y, 2.0F / height, -1)}, z = c;
  int count = 0;
  for (; count < 300 && __fsqrt_rn(fmaf(z.x, z.x, z.y * z.y)) < 2; ++count) {
    z = {fmaf(z.x, z.x, fmaf(-z.y, z.y, c.x)), fmaf(2 * z.x, z.y, c.y)};
  }
  counts[y * width + x] = count;
}

__global__ void n_body(const float4* bodies, float3* accelerations, int n) {
  __shared__ float4 tile[48];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 own = bodies[min(i, n - 1)];
  float3 sum = {};
  for (int first = 0; first < n; first += blockDim.x) {
    tile[threadIdx.x] = first + threadIdx.x < n ? bodies[first + threadIdx.x] : float4{};
    __syncthreads();
    for (const float4& other : tile) {
      float3 r = {other.x - own.x, other.y - own.y, other.z - own.z};
      float inverse = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z + 0.01F);
      float pull = other.w * inverse * inverse * inverse;
      sum = {sum.x + r.x * pull, sum.y + r.y * pull, sum.z + r.z * pull};
    }
    __syncthreads();
  }
  if (i < n) accelerations[i] = sum;
}

template <class Combine>
__device__ float across_warp(float value, Combine combine) {
  for (int step = 16; step > 0; step /= 2) {
    value = combine(value, __shfl_xor_sync(0xFFFFFFFF, value, step));
  }
  return value;
}

__device__ float warp_sum(float value) {
  return across_warp(value, [](float a, float b) { return a + b; });
}

__global__ void softmax(float* x, int columns) {
  float* row = x + (blockIdx.x * blockDim.y + threadIdx.y) * columns;
  float largest = row[threadIdx.x], sum = 0;
  for (int i = threadIdx.x; i < columns; i += 32) largest = fmaxf(largest, row[i]);
  largest = across_warp(largest, [](float a, float b) { return fmaxf(a, b); });
  for (int i = threadIdx.x; i < columns; i += 32) sum += row[i] = __expf(row[i] - largest);
  sum = warp_sum(sum);
  for (int i = threadIdx.x; i < columns; i += 32) row[i] /= sum;
}

__global__ void layer_norm_gelu(float* x, const float* gains, int columns) {
  float* row = x + blockIdx.x * columns;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < columns; i += 32) sum += row[i];
  float mean = warp_sum(sum) / columns;
  for (int i = threadIdx.x; i < columns; i += 32) squares += (row[i] - mean) * (row[i] - mean);
  float scale = rsqrtf(warp_sum(squares) / columns + 1e-5F);
  for (int i = threadIdx.x; i < columns; i += 32) {
    float y = (row[i] - mean) * scale * gains[i];
    row[i] = 0.5F * y * (1 + tanhf(0.7978846F * (y + 0.044715F * y * y * y)));
  }
}

__global__ void fft(float2* x) {
  constexpr int stages = 8, n = 1 << stages;
  __shared__ float2 points[n];
  for (int i = threadIdx.x; i < n; i += blockDim.x) points[__brev(i) >> (32 - stages)] = x[i];
  for (int half = 1; half < n; half *= 2) {
    __syncthreads();
    int k = threadIdx.x % half, i = 2 * (threadIdx.x - k) + k;
    float sine, cosine;
    sincospif(-float(k) / half, &sine, &cosine);
    float2 a = points[i], b = points[i + half];
    b = {b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
    points[i] = {a.x + b.x, a.y + b.y};
    points[i + half] = {a.x - b.x, a.y - b.y};
  }
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = points[i];
}

__global__ void black_scholes(const double* spots, const double* years, double* calls) {
  constexpr double strike = 30, rate = 0.02, volatility = 0.3;
  double spot = spots[threadIdx.x], t = years[threadIdx.x], spread = volatility * sqrt(t);
  double d = (log(spot / strike) + (rate + volatility * volatility / 2) * t) / spread;
  calls[threadIdx.x] = spot * normcdf(d) - strike * exp(-rate * t) * normcdf(d - spread);
}
