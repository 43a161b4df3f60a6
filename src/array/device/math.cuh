#pragma once

// The operations on real numbers and integers for which NumPy and C++ differ.

#include "cukiln/array/types.cuh"

namespace cukiln {

// clang-format off
template <class T> constexpr bool is_float = false;
template <> constexpr bool is_float<float> = true;
template <> constexpr bool is_float<double> = true;

/// A number whose overflow wraps around, where for a signed one it would be undefined.
template <class T> __device__ T wrapping(T x) { return x; }
__device__ inline uint32 wrapping(uint16 x) { return x; }
__device__ inline uint32 wrapping(int32 x) { return x; }
__device__ inline uint64 wrapping(int64 x) { return x; }

template <class T> __device__ T conjugate(T x) { return x; }
template <class T> __device__ T real_part(T x) { return x; }
template <class T> __device__ T imaginary_part(T) { return 0; }
template <class T> __device__ T invert(T x) { return ~x; }
__device__ inline bool invert(bool x) { return !x; }
// clang-format on

template <class T>
__device__ bool is_negative(T x) {
  return x <= T(0) && x != T(0);  // Spelled so that no compiler warns of it for unsigned types.
}

template <class T>
__device__ T highest(T) {
  if constexpr (is_float<T>) return __int_as_float(0x7f800000);
  return T(~uint64(0) >> (64 - 8 * sizeof(T) + is_negative(T(-1))));
}

template <class T>
__device__ T lowest(T x) {
  if constexpr (is_float<T>) {
    return -highest(x);
  } else {
    return invert(highest(x));
  }
}

template <class T>
__device__ T magnitude(T x) {
  if constexpr (is_float<T>) {
    return fabs(x);
  } else {
    return is_negative(x) ? T(0 - wrapping(x)) : x;
  }
}

template <class T>
__device__ T sign(T x) {
  return x != x ? x : T((x > T(0)) - is_negative(x));
}

/// These two give NaN if either is.
template <class T>
__device__ T minimum(T a, T b) {
  return a <= b || a != a ? a : b;
}

template <class T>
__device__ T maximum(T a, T b) {
  return a >= b || a != a ? a : b;
}

/// Has the dividend's sign. Integers give 0 for a divisor of 0.
template <class T>
__device__ T truncated_remainder(T a, T b) {
  if constexpr (is_float<T>) {
    return fmod(a, b);
  } else {
    return b == 0 || (is_negative(b) && b == T(-1)) ? 0 : a % b;
  }
}

/// Has the divisor's sign.
template <class T>
__device__ T floored_remainder(T a, T b) {
  const T rest = truncated_remainder(a, b);
  if constexpr (is_float<T>) {
    if (rest == 0) return copysign(T(0), b);
  }
  return rest != 0 && is_negative(rest) != is_negative(b) ? T(rest + b) : rest;
}

template <class T>
__device__ T floor_divide(T a, T b) {
  const T rest = truncated_remainder(a, b);
  const bool was_rounded_up = rest != 0 && is_negative(rest) != is_negative(b);
  if constexpr (is_float<T>) {
    if (b == 0) return a / b;
    // This is a whole number, but for rounding.
    const T quotient = (a - rest) / b - T(was_rounded_up);
    if (quotient == 0) return copysign(T(0), a / b);
    return floor(quotient) + T(quotient - floor(quotient) > T(0.5));
  } else {
    if (b == 0) return 0;
    return is_negative(b) && b == T(-1) ? T(0 - wrapping(a)) : T(a / b - was_rounded_up);
  }
}

template <class T>
__device__ __noinline__ T general_power(T base, T exponent) {
  return pow(base, exponent);
}

/// An integer to a negative power is rounded towards zero.
template <class T>
__device__ T power(T base, T exponent) {
  if constexpr (is_float<T>) {
    if (exponent == 2) return base * base;
    return exponent == 3 ? base * base * base : general_power(base, exponent);
  } else {
    if (is_negative(exponent)) return magnitude(base) != 1 ? 0 : exponent & 1 ? base : 1;
    T result = 1;
    for (; exponent != 0; exponent >>= 1, base = wrapping(base) * wrapping(base)) {
      if (exponent & 1) result = wrapping(result) * wrapping(base);
    }
    return result;
  }
}

template <class T>
__device__ T shift_left(T x, T count) {
  return uint64(count) < 8 * sizeof(T) ? T(uint64(x) << count) : 0;
}

template <class T>
__device__ T shift_right(T x, T count) {
  return uint64(count) < 8 * sizeof(T) ? T(x >> count) : T(-int(is_negative(x)));
}

}  // namespace cukiln
