#pragma once

// Passing values of any type between threads.

#include "cukiln/array/types.cuh"

namespace cukiln {

constexpr int warp_size = 32;
constexpr uint32 whole_warp = ~0u;

/// A value as 32-bit words. It needs no constructor, so it can be `__shared__`.
template <class T>
struct Words {
  static constexpr int count = (sizeof(T) + 3) / 4;
  uint32 words[count];

  static __device__ Words of(const T& value) {
    Words result = {};
    memcpy(result.words, &value, sizeof(T));
    return result;
  }

  __device__ T value() const {
    T result;
    memcpy(&result, words, sizeof(T));
    return result;
  }
};

/// The value that another lane has. The lane's number is taken modulo the size of a warp.
template <class T>
__device__ T from_lane(const T& value, int lane) {
  Words<T> moved = Words<T>::of(value);
#pragma unroll
  for (uint32& word : moved.words) word = __shfl_sync(whole_warp, word, lane);
  return moved.value();
}

}  // namespace cukiln
