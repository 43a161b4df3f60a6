#include <cuda_bf16.h>
#include <cuda_fp16.h>

__global__ void half_layer(const float2* weights, const float2* x, float2* y, int n) {
  __half2 sum = __float2half2_rn(0.25F);
  for (int i = 0; i < n; ++i) {
    sum = __hfma2(__float22half2_rn(weights[threadIdx.x * n + i]), __float22half2_rn(x[i]), sum);
  }
  y[threadIdx.x] = __half22float2(__hmax2(sum, __hmul2_rn(sum, __float2half2_rn(0.1F))));
}

__global__ void bfloat_momentum(float* weights, const float* gradients, int steps) {
  __nv_bfloat16 weight = weights[threadIdx.x], velocity = 0.0F;
  for (int step = 0; step < steps; ++step) {
    __nv_bfloat16 gradient = gradients[step * blockDim.x + threadIdx.x];
    velocity = __hfma(velocity, 0.9F, __hmin(gradient, 0.5F));
    weight = __hsub_rn(weight, __hmul_rn(velocity, 0.05F));
  }
  weights[threadIdx.x] = weight;
}

__global__ void half_activations(float* x) {
  __half value = x[threadIdx.x], one = 1.0F;
  x[threadIdx.x] = value / (one + hexp(-value)) + hsqrt(__habs(value)) * hsin(value);
}
