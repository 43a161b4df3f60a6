#pragma once

// Strided arrays and their views. A record is an array of no dimensions.

#include "cukiln/python/sequences.cuh"

namespace py {

template <int Rank>
using Extents = Tuple<int64, Rank>;

/// An element that may lie at any address, as the fields of a packed record do.
template <class T>
struct Unaligned {
  uint8 bytes[sizeof(T)];

  __device__ T value() const { return bit_cast<T>(*this); }
  __device__ void operator=(T value) { memcpy(bytes, &value, sizeof value); }
};

/// What `array[{i, j}]` makes of its braces. The caller is noted for the sake of errors.
template <int Rank, class... Positions>
struct IndexOf : IndexOf<Rank - 1, int64, Positions...> {};

template <class... Positions>
struct IndexOf<0, Positions...> {
  struct Type {
    Extents<sizeof...(Positions)> positions;
    Site site;

    __device__ Type(Positions... positions, Site site = PY_CALLER)
        : positions{positions...}, site(site) {}
  };
};

[[noreturn]] __device__ __forceinline__ void refuse_index(int64 index, int axis, const char* name,
                                                          int64 length, Site site) {
  raise("IndexError: index %lld is out of bounds for axis %lld of %s, whose length is %lld",
        {index, axis, name, length}, site);
}

#if defined(PY_MANY_INDICES) && defined(__CUKILN_CPU__)

extern "C" __attribute__((used)) __device__ __noinline__ void __cukiln_refuse_index(
    int64 index, int axis, const char* name, int64 length, const char* file, int line) {
  refuse_index(index, axis, name, length, {file, line});
}

/// NVRTC takes time by the square of the number of branches and choices of address in a row, so
/// this hides them from it. It can then remove none, which is why smaller kernels show theirs.
__device__ __forceinline__ int64 position_of(int64 index, int axis, const char* name, int64 length,
                                             Site site) {
  int64 position;
  asm volatile(
      "{ .reg .pred is_negative, is_outside; .reg .s64 wrapped;"
      "  add.s64 wrapped, %1, %4; setp.lt.s64 is_negative, %1, 0;"
      "  selp.s64 %0, wrapped, %1, is_negative; setp.ge.u64 is_outside, %0, %4;"
      "  @is_outside call __cukiln_refuse_index, (%1, %2, %3, %4, %5, %6); }"
      : "=l"(position)
      : "l"(index), "r"(axis), "l"(name), "l"(length), "l"(site.file), "r"(site.line));
  return position;
}

#else

__device__ __forceinline__ int64 position_of(int64 index, int axis, const char* name, int64 length,
                                             Site site) {
  const int64 position = index < 0 ? index + length : index;
  if (checks_indices && uint64(position) >= uint64(length))
    refuse_index(index, axis, name, length, site);
  return position;
}

#endif

/// Strides that are constant, as a dense array's last one is, cost nothing once this is inlined.
template <class T, int Rank>
struct Array {
  char* data;
  Extents<Rank> shape;
  Extents<Rank> strides;  ///< In bytes.
  const char* name;       ///< For errors.

  __device__ __forceinline__ int64 offset(int axis, int64 index, Site site) const {
    return position_of(index, axis, name, shape[axis], site) * strides[axis];
  }

  template <int Axis = 0>
  __device__ __forceinline__ char* locate(const Extents<Rank>& index, Site site) const {
    if constexpr (Axis == Rank) {
      return data;
    } else {
      const int64 bytes = offset(Axis, index[Axis], site);
      return locate<Axis + 1>(index, site) + bytes;
    }
  }

  __device__ __forceinline__ T& operator[](typename IndexOf<Rank>::Type index) const {
    return *reinterpret_cast<T*>(locate(index.positions, index.site));
  }
};

template <int Rank>
__device__ __forceinline__ int64 product(const Extents<Rank>& extents, int first = 0) {
  int64 all = 1;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) all *= axis >= first ? extents[axis] : 1;
  return all;
}

template <class T, int Rank>
__device__ __forceinline__ Array<T, Rank> dense(const char* name, const T* data,
                                                Extents<Rank> shape) {
  Array<T, Rank> array{(char*)data, shape, {}, name};
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    array.strides[axis] = product(shape, axis + 1) * int64(sizeof(T));
  }
  return array;
}

/// How a launch describes an array that is not dense.
template <int Rank>
struct Layout {
  Extents<Rank> shape;
  Extents<Rank> strides;
  int64 offset;
};

template <class T, int Rank>
__device__ __forceinline__ Array<T, Rank> strided(const char* name, const T* data,
                                                  Layout<Rank> layout) {
  return {(char*)data + layout.offset, layout.shape, layout.strides, name};
}

extern __shared__ __align__(128) char dynamic_shared_memory[];

template <class T>
__device__ __forceinline__ Array<T, 1> dynamic_shared(const char* name) {
  uint32 bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return dense(name, (T*)dynamic_shared_memory, Extents<1>{int64(bytes / sizeof(T))});
}

template <class T, int Rank>
__device__ __forceinline__ T* address(Array<T, Rank> array) {
  return reinterpret_cast<T*>(array.data);
}

// Views.

/// Picks one index along an axis, and drops the axis.
template <int Axis, class T, int Rank>
__device__ __forceinline__ Array<T, Rank - 1> pick(Array<T, Rank> array, int64 index, Site site) {
  Array<T, Rank - 1> view{array.data + array.offset(Axis, index, site), {}, {}, array.name};
#pragma unroll
  for (int axis = 0; axis < Rank - 1; ++axis) {
    view.shape[axis] = array.shape[axis + (axis >= Axis)];
    view.strides[axis] = array.strides[axis + (axis >= Axis)];
  }
  return view;
}

/// Adds an axis that repeats the elements.
template <int Axis, class T, int Rank>
__device__ __forceinline__ Array<T, Rank + 1> expand(Array<T, Rank> array, int64 extent = 1,
                                                     int64 stride = 0) {
  Array<T, Rank + 1> view{array.data, {}, {}, array.name};
#pragma unroll
  for (int axis = 0; axis <= Rank; ++axis) {
    view.shape[axis] = axis == Axis ? extent : array.shape[axis - (axis > Axis)];
    view.strides[axis] = axis == Axis ? stride : array.strides[axis - (axis > Axis)];
  }
  return view;
}

__device__ __forceinline__ int64 slice_end(Nothing, int64, int64, int64 usual) { return usual; }

__device__ __forceinline__ int64 slice_end(int64 given, int64 extent, int64 step, int64) {
  const int64 least = step > 0 ? 0 : -1;
  return given < 0 ? max(given + extent, least) : min(given, extent + least);
}

template <int Axis, class T, int Rank, class Start, class Stop>
__device__ __forceinline__ Array<T, Rank> slice(Array<T, Rank> array, Start start, Stop stop,
                                                int64 step) {
  const int64 extent = array.shape[Axis];
  const int64 first = slice_end(start, extent, step, step > 0 ? 0 : extent - 1);
  const int64 end = slice_end(stop, extent, step, step > 0 ? extent : -1);
  array.data += first * array.strides[Axis];
  array.shape[Axis] = len(Range<int64>{first, end, step});
  array.strides[Axis] *= step;
  return array;
}

/// The same part of each element: a record's field, or half of a complex number.
template <class Part, int Offset, class T, int Rank>
__device__ __forceinline__ Array<Part, Rank> field(Array<T, Rank> array, const char* name) {
  return {array.data + Offset, array.shape, array.strides, name};
}

template <class T, int Rank>
__device__ __forceinline__ Array<T, Rank> transposed(Array<T, Rank> array) {
  Array<T, Rank> view = array;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    view.shape[axis] = array.shape[Rank - 1 - axis];
    view.strides[axis] = array.strides[Rank - 1 - axis];
  }
  return view;
}

/// Of a dense array. One extent may be -1.
template <class T, int Rank, int NewRank>
__device__ __forceinline__ Array<T, NewRank> reshaped(Array<T, Rank> array, Extents<NewRank> shape,
                                                      Site site) {
  const int64 size = product(array.shape), asked = product(shape);
  bool is_natural = true;
#pragma unroll
  for (int axis = 0; axis < NewRank; ++axis) {
    if (shape[axis] == -1 && asked < 0) shape[axis] = size / -asked;
    is_natural &= shape[axis] >= 0;
  }
  if (product(shape) != size || !is_natural) {
    raise("ValueError: a shape of %lld elements does not fit the %lld of %s",
          {magnitude(asked), size, array.name}, site);
  }
  return dense(array.name, address(array), shape);
}

/// The bytes of a dense array as another type. The last axis makes up for a change of size.
template <class To, class T, int Rank>
__device__ __forceinline__ Array<To, Rank> reinterpreted(Array<T, Rank> array, Site site) {
  const int64 bytes = array.shape[Rank - 1] * sizeof(T);
  if (bytes % sizeof(To) != 0) {
    raise("ValueError: a row of %lld bytes is no whole number of %lld-byte elements, in %s",
          {bytes, sizeof(To), array.name}, site);
  }
  array.shape[Rank - 1] = bytes / sizeof(To);
  return dense(array.name, (To*)array.data, array.shape);
}

// Whole arrays.

/// The element that is this far on in C order.
template <class T, int Rank>
__device__ __forceinline__ Array<T, 0> nth(Array<T, Rank> array, int64 position) {
  char* data = array.data;
#pragma unroll
  for (int axis = Rank - 1; axis > 0; --axis) {
    data += position % array.shape[axis] * array.strides[axis];
    position /= array.shape[axis];
  }
  return {data + position * array.strides[0], {}, {}, array.name};
}

template <class T, int Rank>
__device__ __forceinline__ Array<T, 0> flat(Array<T, Rank> array, int64 index, Site site) {
  const Array<T, 1> line{array.data, {product(array.shape)}, {1}, array.name};
  return nth(array, line.offset(0, index, site));
}

/// Gives `from` the shape of `to`, by NumPy's rules.
template <class From, class To, int FromRank, int Rank>
__device__ __forceinline__ Array<From, Rank> broadcast(Array<From, FromRank> from,
                                                       Array<To, Rank> to, Site site) {
  if constexpr (FromRank < Rank) {
    return broadcast(expand<0>(from), to, site);
  } else {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      if (from.shape[axis] == 1) {
        from.strides[axis] = 0;
      } else if (from.shape[axis] != to.shape[axis]) {
        raise("ValueError: cannot copy %lld elements into %lld along an axis of %s",
              {from.shape[axis], to.shape[axis], to.name}, site);
      }
    }
    from.shape = to.shape;
    return from;
  }
}

/// Flips and sorts an array's axes as it would take to go through `guide` by rising address.
template <class T, class Guide, int Rank>
__device__ __forceinline__ Array<T, Rank> in_memory_order(Array<T, Rank> array,
                                                          Array<Guide, Rank> guide) {
  const auto swap_axes = [](Extents<Rank>& extents, int axis) {
    const int64 later = extents[axis];
    extents[axis] = extents[axis - 1];
    extents[axis - 1] = later;
  };
#pragma unroll
  for (int last = 0; last < Rank; ++last) {
    if (guide.strides[last] < 0) {
      array.data += (array.shape[last] - 1) * array.strides[last];
      array.strides[last] *= -1;
      guide.strides[last] *= -1;
    }
#pragma unroll
    for (int axis = last; axis > 0; --axis) {
      if (guide.strides[axis] <= guide.strides[axis - 1]) continue;
      swap_axes(guide.strides, axis);
      swap_axes(array.strides, axis);
      swap_axes(array.shape, axis);
    }
  }
  return array;
}

/// The direction in which a copy between shifted views, in memory order, reads before it writes.
template <class To, class From, int Rank>
__device__ __forceinline__ Range<int64> copying_order(Array<To, Rank> to, Array<From, Rank> from) {
  const int64 size = product(to.shape);
  return to.data > from.data ? Range<int64>{size - 1, -1, -1} : Range<int64>{0, size, 1};
}

template <class To, class From>
__device__ __forceinline__ void copy_record(Array<To, 0> to, Array<From, 0> from) {
  using Record = Bytes<sizeof(To), (alignof(To) < alignof(From) ? alignof(To) : alignof(From))>;
  *reinterpret_cast<Record*>(to.data) = *reinterpret_cast<Record*>(from.data);
}

}  // namespace py
