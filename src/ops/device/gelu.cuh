#pragma once

// GELU(x) is x times the standard normal distribution function at x (Hendrycks and Gimpel, 2016).
// With 16-bit elements a GPU moves them faster than it can take `erf` or `tanh` of them, so those
// use shorter sums whose errors vanish in the rounding.

namespace cukiln {

__device__ inline float quick_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

template <class T>
__device__ T normal_distribution(T x) {
  return T(0.5) + T(0.5) * erf(x * T(0.70710678118654752));
}

/// A minimax fit to the logarithm of the tail. Its relative error is below 1e-5 up to |x| = 5.5,
/// where the tail is 2e-8, and beyond that it falls to zero.
__device__ inline float quick_normal_distribution(float x) {
  constexpr float coefficients[] = {5.9743892e-5f, -9.1686717e-4f, 8.4572686e-3f, -5.3861041e-2f,
                                    -0.45856193f,  -1.1512100f,    -1.0f};
  float exponent = -1.7351034e-6f;
#pragma unroll
  for (const float coefficient : coefficients) exponent = fmaf(exponent, fabsf(x), coefficient);
  const float tail = quick_exp2(exponent);
  return x > 0 ? 1 - tail : tail;
}

template <class Stored, class T>
__device__ T gelu(T x) {
  if constexpr (sizeof(Stored) == 2) {
    return x * quick_normal_distribution(x);
  } else {
    return x * normal_distribution(x);
  }
}

template <class T>
__device__ T gelu_slope(T x) {
  return normal_distribution(x) + x * T(0.39894228040143268) * exp(T(-0.5) * x * x);
}

// The tanh form's (1 + tanh(u)) / 2 is the logistic function of 2u = linear x + cubic x^3.
constexpr double gelu_linear = 1.5957691216057308;
constexpr double gelu_cubic = gelu_linear * 0.044715;

template <class Stored, class T>
__device__ T gelu_tanh(T x) {
  if constexpr (sizeof(Stored) == 2) {
    constexpr double scale = -1.4426950408889634;
    const T exponent = x * (T(scale * gelu_linear) + T(scale * gelu_cubic) * x * x);
    return __fdividef(x, 1 + quick_exp2(exponent));
  } else {
    return x / (1 + exp(-x * (T(gelu_linear) + T(gelu_cubic) * x * x)));
  }
}

template <class T>
__device__ T gelu_tanh_slope(T x) {
  const T share = 1 / (1 + exp(-x * (T(gelu_linear) + T(gelu_cubic) * x * x)));
  return share + x * share * (1 - share) * (T(gelu_linear) + T(3 * gelu_cubic) * x * x);
}

}  // namespace cukiln
