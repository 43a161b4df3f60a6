#include <curand_kernel.h>

__global__ void random_bits(uint2* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  curandState xorwow;
  curandStatePhilox4_32_10_t philox;
  curand_init(1234, i, 5, &xorwow);
  curand_init(1234, i, 5, &philox);
  out[i] = {curand(&xorwow), curand(&philox)};
}

__global__ void random_walk(float* ends, int steps) {
  curandStatePhilox4_32_10_t state;
  curand_init(99, threadIdx.x, 0, &state);
  float position = 0;
  for (int step = 0; step < steps; ++step) position += curand_normal(&state);
  ends[threadIdx.x] = position;
}
