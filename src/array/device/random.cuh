#pragma once

// A draw is 128 random bits, which make one to four elements. Draw `index` of call `call` is
// Philox's output for that pair as its counter, so no state is kept, and the grid does not matter.

#include <curand_kernel.h>

#include "cukiln/array/access.cuh"

namespace cukiln {

using Philox = curandStatePhilox4_32_10_t;

__device__ inline Philox start_draw(uint64 seed, uint64 call, int64 index) {
  Philox state;
  curand_init(seed, index, 4 * call, &state);
  return state;
}

template <class T, class Value, int Count>
__device__ void store_draw(const Value (&values)[Count], T* out, int64 index, int64 size) {
  Pack<T, Count> pack;
#pragma unroll
  for (int k = 0; k < Count; ++k) pack.lanes[k] = T(values[k]);
  if ((index + 1) * Count <= size) {
    reinterpret_cast<Pack<T, Count>*>(out)[index] = pack;
    return;
  }
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    if (index * Count + k < size) out[index * Count + k] = pack.lanes[k];
  }
}

/// cuRAND's numbers include 1 and not 0, which is the other way round from NumPy's. Those that
/// would round to `high` as a T become `low`.
template <class T, class Real>
__device__ Real stretch(Real unit, Real low, Real high) {
  const Real value = fma(1 - unit, high - low, low);
  return Real(T(value)) < high ? value : low;
}

template <class T>
__device__ void uniform(Philox state, float low, float high, T* out, int64 index, int64 size) {
  const float4 unit = curand_uniform4(&state);
  store_draw({stretch<T>(unit.x, low, high), stretch<T>(unit.y, low, high),
              stretch<T>(unit.z, low, high), stretch<T>(unit.w, low, high)},
             out, index, size);
}

template <class T>
__device__ void uniform(Philox state, double low, double high, T* out, int64 index, int64 size) {
  const double2 unit = curand_uniform2_double(&state);
  store_draw({stretch<T>(unit.x, low, high), stretch<T>(unit.y, low, high)}, out, index, size);
}

template <class T>
__device__ void normal(Philox state, float mean, float deviation, T* out, int64 index, int64 size) {
  const float4 z = curand_normal4(&state);
  store_draw({fma(z.x, deviation, mean), fma(z.y, deviation, mean), fma(z.z, deviation, mean),
              fma(z.w, deviation, mean)},
             out, index, size);
}

template <class T>
__device__ void normal(Philox state, double mean, double deviation, T* out, int64 index,
                       int64 size) {
  const double2 z = curand_normal2_double(&state);
  store_draw({fma(z.x, deviation, mean), fma(z.y, deviation, mean)}, out, index, size);
}

/// The draw is read as a fraction of the range, so no value is favoured by more than 2^-64. A
/// range of 0 stands for 2^64.
template <class T>
__device__ void integers(Philox state, uint64 low, uint64 range, T* out, int64 index, int64) {
  const uint4 bits = curand4(&state);
  const uint64 upper = uint64(bits.x) << 32 | bits.y, lower = uint64(bits.z) << 32 | bits.w;
  const uint64 carried = __umul64hi(lower, range);
  const uint64 offset = __umul64hi(upper, range) + (upper * range + carried < carried);
  out[index] = T(low + (range == 0 ? upper : offset));
}

}  // namespace cukiln
