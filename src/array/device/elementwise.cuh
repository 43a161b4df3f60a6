#pragma once

#include "cukiln/array/access.cuh"

namespace cukiln {

/// The first `tiles` blocks take a whole tile each, with all of a thread's loads in flight at once.
/// The blocks after them take what is left, an element to a thread.
template <int Threads, int Packs, int Rank, class Map>
__device__ void elementwise(const Space<Rank>& space, int64 count, uint32 tiles, const Map& map) {
  constexpr int64 row = Threads * Map::lanes;
  if (blockIdx.x >= tiles) {
    const int64 index = tiles * (row * Packs) + int64(blockIdx.x - tiles) * Threads + threadIdx.x;
    if (index < count) map.apply(space.template locate<0, Rank>(index));
    return;
  }

  const int64 first = blockIdx.x * (row * Packs) + int64(threadIdx.x) * Map::lanes;
  typename Map::Loaded packs[Packs];
#pragma unroll
  for (int p = 0; p < Packs; ++p)
    map.load(space.template locate<0, Rank>(first + p * row), packs[p]);
#pragma unroll
  for (int p = 0; p < Packs; ++p) {
#pragma unroll
    for (int lane = 0; lane < Map::lanes; ++lane) map.apply(packs[p], lane);
    map.store(space.template locate<0, Rank>(first + p * row), packs[p]);
  }
}

}  // namespace cukiln
