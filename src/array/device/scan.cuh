#pragma once

// Scans along the last axis, in one pass, by decoupled look-back (Merrill and Garland, 2016).
//
// The usual look-back groups its operands by what happens to be ready, so floats round differently
// from run to run. Here the grouping is fixed. Tiles form groups of 32, within which totals are
// combined by one tree. Groups are combined strictly from left to right, which gives the same bits
// from whichever finished group it starts.

#include "cukiln/array/access.cuh"
#include "cukiln/array/exchange.cuh"

namespace cukiln {

/// A value that one block posts once for others. It starts as zeros. Each word carries its own
/// flag, so no fence is needed, whatever the value's size.
template <class T>
struct Mailbox {
  volatile uint64 flagged[Words<T>::count];

  __device__ void post(const T& value) {
    const Words<T> sent = Words<T>::of(value);
#pragma unroll
    for (int k = 0; k < sent.count; ++k) flagged[k] = uint64(1) << 32 | sent.words[k];
  }

  __device__ bool read(T& value) const {
    Words<T> received;
    bool is_whole = true;
#pragma unroll
    for (int k = 0; k < received.count; ++k) {
      const uint64 word = flagged[k];
      received.words[k] = uint32(word);
      is_whole &= word >> 32 != 0;
    }
    value = received.value();
    return is_whole;
  }
};

template <class T>
struct Group {
  Mailbox<T> tiles[warp_size];
  Mailbox<T> total;
  Mailbox<T> running_total;  ///< Of this group and all before it.
};

/// Each lane's value combined with those of the lanes before it.
template <class Fold, class T>
__device__ T scan_warp(T value, int lane) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const T earlier = from_lane(value, lane - distance);
    if (lane >= distance) value = Fold::combine(earlier, value);
  }
  return value;
}

/// The total of the groups before `groups[group]`, of which there is at least one. For a warp.
template <class Fold, class T>
__device__ T look_back(const Group<T>* groups, int group, int lane) {
  T total = T(), running_total = T();
  int nearest;
  while (true) {
    const bool exists = lane < group;
    const bool has_total = exists && groups[group - 1 - lane].total.read(total);
    const bool is_finished = exists && groups[group - 1 - lane].running_total.read(running_total);
    nearest = __ffs(__ballot_sync(whole_warp, is_finished)) - 1;
    if (__all_sync(whole_warp, nearest >= 0 && (lane >= nearest || has_total))) break;
  }
  running_total = from_lane(running_total, nearest);
#pragma unroll 1
  while (nearest-- > 0) running_total = Fold::combine(running_total, from_lane(total, nearest));
  return running_total;
}

/// Given each warp's total, finds the total of all that comes before that warp in the row. False if
/// nothing does. `groups` is null if the row has only one tile.
template <class Fold, int Warps, class T>
__device__ bool total_before(const T& warp_total, Group<T>* groups, int tile, T& before) {
  __shared__ Words<T> warps[Warps], earlier_groups, earlier_tiles;
  const int lane = threadIdx.x % warp_size, warp = threadIdx.x / warp_size;
  const int group = tile / warp_size, place = tile % warp_size;
  if (lane == 0) warps[warp] = Words<T>::of(warp_total);
  __syncthreads();

  T total = warps[0].value();
  const bool closes_group = warp == 0 && lane == place && place == warp_size - 1;
  if (warp == 0 && groups != nullptr) {
#pragma unroll 1
    for (int w = 1; w < Warps; ++w) total = Fold::combine(total, warps[w].value());
    if (lane == place) groups[group].tiles[place].post(total);
    while (!__all_sync(whole_warp, lane >= place || groups[group].tiles[lane].read(total))) {
    }
    total = scan_warp<Fold>(total, lane);
    if (lane == place - 1) earlier_tiles = Words<T>::of(total);
    if (closes_group) groups[group].total.post(total);
  } else if (warp == 1 && group > 0) {
    const T found = look_back<Fold>(groups, group, lane);
    if (lane == 0) earlier_groups = Words<T>::of(found);
  }
  __syncthreads();

  if (closes_group) {
    groups[group].running_total.post(group > 0 ? Fold::combine(earlier_groups.value(), total)
                                               : total);
  }
  bool any = false;
  const auto include = [&](const Words<T>& part) {
    before = any ? Fold::combine(before, part.value()) : part.value();
    any = true;
  };
  if (group > 0) include(earlier_groups);
  if (place > 0) include(earlier_tiles);
#pragma unroll 1
  for (int w = 0; w < warp; ++w) include(warps[w]);
  return any;
}

/// A block scans one tile of one row. It relies on blocks starting in order, as they do.
template <class Fold, bool Exclusive, int Threads, int Packs, int Lanes, int Rank, class In,
          class Out>
__device__ void scan_tiles(const Space<Rank>& space, uint32 tiles,
                           Group<typename Fold::Type>* groups, const In& in, const Out& out) {
  using T = typename Fold::Type;
  using Result = typename Out::Element;
  constexpr int row = warp_size * Lanes;
  const int lane = threadIdx.x % warp_size;
  const uint32 line = blockIdx.x / tiles, tile = blockIdx.x % tiles;
  const int64 first = (int64(tile) * Threads + (threadIdx.x - lane)) * (Lanes * Packs);
  const int left = min(space.axes[Rank - 1].extent - first, int64(row * Packs));
  const bool is_whole = left == row * Packs;
  const Position<Rank> origin = space.template locate<0, Rank - 1>(line);
  const auto offset = [&](int p, int l) { return p * row + lane * Lanes + l; };
  const auto at = [&](int p, int l) {
    return space.template locate<Rank - 1, Rank>(first + offset(p, l), origin);
  };

  // What lies beyond the row's end comes after every real element, so any value will do for it.
  Pack<typename In::Element, Lanes> loaded[Packs] = {};
  if (is_whole) {
#pragma unroll
    for (int p = 0; p < Packs; ++p) in.load(at(p, 0), loaded[p]);
  } else {
#pragma unroll
    for (int k = 0; k < Packs * Lanes; ++k) {
      const int p = k / Lanes, l = k % Lanes;
      if (offset(p, l) < left) loaded[p].lanes[l] = in[at(p, l)];
    }
  }

  T values[Packs][Lanes], warp_total = T();
#pragma unroll
  for (int p = 0; p < Packs; ++p) {
    T* const own = values[p];
    own[0] = T(loaded[p].lanes[0]);
#pragma unroll
    for (int l = 1; l < Lanes; ++l) own[l] = Fold::combine(own[l - 1], T(loaded[p].lanes[l]));
    T through = scan_warp<Fold>(own[Lanes - 1], lane);
    if (p > 0) through = Fold::combine(warp_total, through);
    const T previous = from_lane(through, lane - 1);
    const T before = lane > 0 ? previous : warp_total;
    const bool is_first = p == 0 && lane == 0;
#pragma unroll
    for (int l = Lanes - 1; l >= int(Exclusive); --l) {
      own[l] = is_first ? own[l - Exclusive] : Fold::combine(before, own[l - Exclusive]);
    }
    if (Exclusive) own[0] = is_first ? Fold::neutral() : before;
    warp_total = from_lane(through, warp_size - 1);
  }

  T before = T();
  const int64 groups_in_row = (tiles + warp_size - 1) / warp_size;
  const bool has_before = total_before<Fold, Threads / warp_size>(
      warp_total, tiles > 1 ? groups + line * groups_in_row : nullptr, tile, before);

#pragma unroll
  for (int p = 0; p < Packs; ++p) {
    Pack<Result, Lanes> results;
#pragma unroll
    for (int l = 0; l < Lanes; ++l) {
      results.lanes[l] = Result(has_before ? Fold::combine(before, values[p][l]) : values[p][l]);
    }
    if (is_whole) {
      out.store(at(p, 0), results);
      continue;
    }
#pragma unroll
    for (int l = 0; l < Lanes; ++l) {
      if (offset(p, l) < left) out[at(p, l)] = results.lanes[l];
    }
  }
}

/// A thread scans one row, which suits many short rows, or rows that lie side by side.
template <class Fold, bool Exclusive, int Rank, class In, class Out>
__device__ void scan_rows(const Space<Rank>& space, int64 rows, const In& in, const Out& out) {
  using T = typename Fold::Type;
  const int64 row = int64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  Position<Rank> at = space.template locate<0, Rank - 1>(row);
  T total = Fold::neutral();
  // `out` may be `in`, so the compiler would not start a load before the store ahead of it.
  constexpr int ahead = 8;
  const int64 length = space.axes[Rank - 1].extent;
#pragma unroll 1
  for (int64& first = at.along[Rank - 1]; first < length; first += ahead) {
    typename In::Element loaded[ahead] = {};
#pragma unroll
    for (int k = 0; k < ahead; ++k) {
      if (first + k < length) loaded[k] = in.element(at, k);
    }
#pragma unroll
    for (int k = 0; k < ahead; ++k) {
      if (first + k == length) break;
      const T through = first + k == 0 ? T(loaded[k]) : Fold::combine(total, T(loaded[k]));
      out.element(at, k) = typename Out::Element(Exclusive ? total : through);
      total = through;
    }
  }
}

}  // namespace cukiln
