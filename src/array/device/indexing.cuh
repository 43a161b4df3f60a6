#pragma once

// What `take` and `put` make of an index, by NumPy's name for the mode.

#include "cukiln/array/math.cuh"

namespace cukiln {

template <class T>
__device__ int64 index_raise(T index, int64 extent) {
  const uint64 place = is_negative(index) ? index + extent : index;
  const bool index_is_in_range = place < uint64(extent);
  assert(index_is_in_range);
  return place;
}

template <class T>
__device__ int64 index_wrap(T index, int64 extent) {
  return is_negative(index) ? floored_remainder(int64(index), extent) : uint64(index) % extent;
}

template <class T>
__device__ int64 index_clip(T index, int64 extent) {
  return is_negative(index) ? 0 : minimum(uint64(index), uint64(extent - 1));
}

}  // namespace cukiln
