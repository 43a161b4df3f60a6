#pragma once

// Reductions. Which thread combines which elements, and in what order, follows from the layout
// alone, so the result has the same bits on every run.

#include "cukiln/array/access.cuh"
#include "cukiln/array/exchange.cuh"

namespace cukiln {

/// A block is divided into teams, each of which works on one output.
struct Teams {
  int64 outputs;
  int64 length;      ///< Elements for each output.
  int32 size;        ///< Threads in a team: a power of two.
  int32 separation;  ///< Between its threads. Teams are interleaved if neighbours in memory are.

  __device__ int member() const { return threadIdx.x / separation & (size - 1); }

  __device__ int64 output() const {
    const int team = separation == 1 ? threadIdx.x / size : threadIdx.x & (separation - 1);
    return int64(blockIdx.x) * (blockDim.x / size) + team;
  }

  /// The team's total, for its first member.
  template <class Fold, int Threads, class T>
  __device__ T combine(T total) const {
    __shared__ Words<T> totals[Threads];
    int distance = size / 2 * separation;
    for (; distance >= separation && distance >= warp_size; distance /= 2) {
      const int rank = member() * separation;
      if (rank >= distance && rank < 2 * distance) totals[threadIdx.x] = Words<T>::of(total);
      __syncthreads();
      if (rank < distance) total = Fold::combine(total, totals[threadIdx.x + distance].value());
    }
    for (; distance >= separation; distance /= 2) {
      total = Fold::combine(total, from_lane(total, threadIdx.x ^ distance));
    }
    return total;
  }
};

template <class Fold, class Map>
__device__ typename Fold::Type combine_lanes(const Map& map, typename Map::Loaded& pack) {
  typename Fold::Type total = map.apply(pack, 0);
#pragma unroll
  for (int lane = 1; lane < Map::lanes; ++lane) total = Fold::combine(total, map.apply(pack, lane));
  return total;
}

/// The first `Kept` axes are those of the outputs. If the grid has a height, each output is shared
/// by that many teams, which leave their totals in `partials`.
template <class Fold, int Threads, int Packs, int Kept, int Rank, class Map, class Result>
__device__ void reduce(const Space<Rank>& space, const Teams& teams, typename Fold::Type* partials,
                       Result* results, const Map& map) {
  const int64 output = teams.output();
  typename Fold::Type total = Fold::neutral();
  if (output < teams.outputs) {
    const Position<Rank> origin = space.template locate<0, Kept>(output);
    const auto at = [&](int64 index) { return space.template locate<Kept, Rank>(index, origin); };
    const int row = teams.size * Map::lanes;
    int64 first = int64(blockIdx.y) * (row * Packs) + teams.member() * Map::lanes;
    for (; first + (Packs - 1) * row + Map::lanes <= teams.length;
         first += int64(gridDim.y) * (row * Packs)) {
      typename Map::Loaded packs[Packs];
#pragma unroll
      for (int p = 0; p < Packs; ++p) map.load(at(first + p * row), packs[p]);
      typename Fold::Type tile = combine_lanes<Fold>(map, packs[0]);
#pragma unroll
      for (int p = 1; p < Packs; ++p)
        tile = Fold::combine(tile, combine_lanes<Fold>(map, packs[p]));
      total = Fold::combine(total, tile);
    }
#pragma unroll 1
    for (; first < teams.length; first += row) {
#pragma unroll 1
      for (int64 index = first; index < first + Map::lanes && index < teams.length; ++index) {
        total = Fold::combine(total, map.apply(at(index)));
      }
    }
  }

  total = teams.combine<Fold, Threads>(total);
  if (output >= teams.outputs || teams.member() != 0) return;
  if (gridDim.y == 1) {
    results[output] = Result(total);
  } else {
    partials[output * gridDim.y + blockIdx.y] = total;
  }
}

template <class Fold, int Threads, class Result>
__device__ void reduce_partials(const Teams& teams, const typename Fold::Type* partials,
                                Result* results) {
  const int64 output = teams.output();
  typename Fold::Type total = Fold::neutral();
  if (output < teams.outputs) {
#pragma unroll 4
    for (int index = teams.member(); index < int(teams.length); index += teams.size) {
      total = Fold::combine(total, partials[output * teams.length + index]);
    }
  }
  total = teams.combine<Fold, Threads>(total);
  if (output < teams.outputs && teams.member() == 0) results[output] = Result(total);
}

}  // namespace cukiln
