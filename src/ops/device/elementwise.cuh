#pragma once

// An elementwise operator's kernel. It is compiled ahead of any call, so one kernel has to serve
// every shape and layout.

#include "cukiln/array/access.cuh"

namespace cukiln {

// clang-format off
template <class Stored> struct TypesOf { using Computed = Stored; using Real = double; };
template <> struct TypesOf<float> { using Computed = float; using Real = float; };
template <> struct TypesOf<float16> : TypesOf<float> {};
template <> struct TypesOf<bfloat16> : TypesOf<float> {};
// clang-format on

/// What an expression sees an element as.
template <class Stored>
using Computed = typename TypesOf<Stored>::Computed;

/// What it sees a float attribute as.
template <class Stored>
using Real = typename TypesOf<Stored>::Real;

template <class T, int Count>
struct Pointers {
  T* to[Count];
};

/// Where the inputs' elements lie. Stored models hold this layout: see walk.hpp.
template <int Inputs>
struct Walk {
  int64 count;
  uint32 tiles;
  int32 rank;
  struct {
    Axis axis;
    int64 strides[Inputs];
  } axes[8];  // The innermost first.

  __device__ void locate(uint64 index, int64 (&offsets)[Inputs]) const {
#pragma unroll
    for (int input = 0; input < Inputs; ++input) offsets[input] = 0;
    int along = 0;
#pragma unroll 1
    for (; along + 1 < rank; ++along) {
      const Axis& axis = axes[along].axis;
      const uint64 outer = (__umul64hi(index, axis.multiplier) + index) >> axis.shift;
      step(along, index - outer * axis.extent, offsets);
      index = outer;
    }
    step(along, index, offsets);
  }

  __device__ void step(int along, int64 times, int64 (&offsets)[Inputs]) const {
#pragma unroll
    for (int input = 0; input < Inputs; ++input)
      offsets[input] += times * axes[along].strides[input];
  }
};

template <class Stored>
using Full = Pack<Stored, 16 / sizeof(Stored)>;

template <class Stored>
__device__ Full<Stored> load_pack(const Stored* first, bool repeats) {
  Full<Stored> pack;
  if (repeats) {
    const Stored only = *first;
#pragma unroll
    for (Stored& lane : pack.lanes) lane = only;
  } else {
    reinterpret_cast<uint4&>(pack) = *reinterpret_cast<const uint4*>(first);
  }
  return pack;
}

/// The first `tiles` blocks take 16 bytes of each tensor to a thread. The blocks after them take
/// what is left, an element to a thread.
template <int Threads, class Stored, int Inputs, int Outputs, class Map>
__device__ void walk(const Walk<Inputs>& walk, Pointers<const Stored, Inputs> inputs,
                     Pointers<Stored, Outputs> outputs, Map map) {
  constexpr int lanes = 16 / sizeof(Stored);
  const bool is_packed = blockIdx.x < walk.tiles;
  const int64 thread = int64(blockIdx.x) * Threads + threadIdx.x;
  const int64 index =
      is_packed ? thread * lanes : thread + walk.tiles * int64(Threads * (lanes - 1));
  if (index >= walk.count) return;
  int64 offsets[Inputs];
  walk.locate(index, offsets);
  Computed<Stored> in[Inputs], out[Outputs];

  if (!is_packed) {
#pragma unroll
    for (int i = 0; i < Inputs; ++i) in[i] = inputs.to[i][offsets[i]];
    map(in, out);
#pragma unroll
    for (int o = 0; o < Outputs; ++o) outputs.to[o][index] = Stored(out[o]);
    return;
  }

  Full<Stored> packs[Inputs], results[Outputs];
#pragma unroll
  for (int i = 0; i < Inputs; ++i)
    packs[i] = load_pack(inputs.to[i] + offsets[i], walk.axes[0].strides[i] == 0);
#pragma unroll
  for (int lane = 0; lane < lanes; ++lane) {
#pragma unroll
    for (int i = 0; i < Inputs; ++i) in[i] = packs[i].lanes[lane];
    map(in, out);
#pragma unroll
    for (int o = 0; o < Outputs; ++o) results[o].lanes[lane] = Stored(out[o]);
  }
#pragma unroll
  for (int o = 0; o < Outputs; ++o)
    *reinterpret_cast<uint4*>(outputs.to[o] + index) = reinterpret_cast<const uint4&>(results[o]);
}

}  // namespace cukiln
