#pragma once

// How a generated kernel finds and moves its elements. `Traversal` fills these in on the host.

#include "cukiln/array/types.cuh"

namespace cukiln {

template <int Rank>
struct Position {
  int64 along[Rank];
};

/// An extent, and the means to divide by it (Granlund and Montgomery, 1994).
struct Axis {
  int64 extent;
  uint64 multiplier;
  int64 shift;
};

template <int Rank>
struct Space {
  Axis axes[Rank];

  /// Sets the coordinates from `First` up to `Last`, from a flat index over those axes.
  template <int First, int Last>
  __device__ Position<Rank> locate(uint64 index, Position<Rank> at = {}) const {
#pragma unroll
    for (int axis = Last - 1; axis > First; --axis) {
      const uint64 outer = (__umul64hi(index, axes[axis].multiplier) + index) >> axes[axis].shift;
      at.along[axis] = index - outer * axes[axis].extent;
      index = outer;
    }
    at.along[First] = index;
    return at;
  }
};

/// Neighbours along the last axis, which one thread takes together.
template <class T, int Lanes>
struct Pack {
  static constexpr int bytes = sizeof(T) * Lanes;
  alignas(T) alignas(bytes <= 16 ? bytes & -bytes : 1) T lanes[Lanes];
};

/// A number that grows by a fixed step along each axis: an index, or an address.
template <int Rank>
struct Counter {
  int64 start;
  int64 steps[Rank];

  __device__ int64 operator[](const Position<Rank>& at) const {
    int64 value = start;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) value += at.along[axis] * steps[axis];
    return value;
  }

  template <int Lanes>
  __device__ void load(const Position<Rank>& at, Pack<int64, Lanes>& pack) const {
#pragma unroll
    for (int lane = 0; lane < Lanes; ++lane)
      pack.lanes[lane] = (*this)[at] + lane * steps[Rank - 1];
  }
};

/// An array with any strides.
template <class T, int Rank>
struct Strided {
  using Element = T;

  char* start;
  int64 strides[Rank];

  __device__ char* address(const Position<Rank>& at, int64 last_stride) const {
    char* address = start + at.along[Rank - 1] * last_stride;
#pragma unroll
    for (int axis = 0; axis + 1 < Rank; ++axis) address += at.along[axis] * strides[axis];
    return address;
  }

  __device__ T& element(const Position<Rank>& at, int lane) const {
    return *reinterpret_cast<T*>(address(at, strides[Rank - 1]) + lane * strides[Rank - 1]);
  }

  __device__ T& operator[](const Position<Rank>& at) const { return element(at, 0); }

  template <int Lanes>
  __device__ void load(const Position<Rank>& at, Pack<T, Lanes>& pack) const {
#pragma unroll
    for (int lane = 0; lane < Lanes; ++lane) pack.lanes[lane] = element(at, lane);
  }

  template <int Lanes>
  __device__ void store(const Position<Rank>& at, const Pack<T, Lanes>& pack) const {
#pragma unroll
    for (int lane = 0; lane < Lanes; ++lane) element(at, lane) = pack.lanes[lane];
  }
};

/// An array whose packs are dense and aligned, so that each moves in one instruction.
template <class T, int Rank>
struct Packed : Strided<T, Rank> {
  template <int Lanes>
  __device__ void load(const Position<Rank>& at, Pack<T, Lanes>& pack) const {
    using Whole = Word<sizeof pack>;
    reinterpret_cast<Whole&>(pack) = *reinterpret_cast<const Whole*>(this->address(at, sizeof(T)));
  }

  template <int Lanes>
  __device__ void store(const Position<Rank>& at, const Pack<T, Lanes>& pack) const {
    using Whole = Word<sizeof pack>;
    *reinterpret_cast<Whole*>(this->address(at, sizeof(T))) = reinterpret_cast<const Whole&>(pack);
  }
};

}  // namespace cukiln
