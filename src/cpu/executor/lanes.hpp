#pragma once

// The lanes of a warp.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace cukiln::cpu {

using U8 = std::uint8_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using S8 = std::int8_t;
using S16 = std::int16_t;
using S32 = std::int32_t;
using S64 = std::int64_t;

inline constexpr unsigned warp_size = 32;

/// A set of lanes, one bit each.
using Mask = U32;
inline constexpr Mask all_lanes = ~Mask{0};

template <class T>
using Lanes = std::array<T, warp_size>;

/// `1 << lane` as a table, which vectorises on processors that cannot shift each element apart.
inline constexpr Lanes<Mask> lane_bit = [] {
  Lanes<Mask> bits{};
  for (unsigned lane = 0; lane < warp_size; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

constexpr unsigned first_lane(Mask mask) { return std::countr_zero(mask); }
constexpr unsigned last_lane(Mask mask) { return warp_size - 1 - std::countl_zero(mask); }

/// The lanes for which `test(lane)` holds, in a form that vectorises.
template <class Test>
Mask lanes_where(Test test) {
  Mask lanes = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    lanes |= lane_bit[lane] & (test(lane) ? all_lanes : 0);
  }
  return lanes;
}

/// The lanes of a mask in rising order, for a range-based `for`.
struct LanesOf {
  Mask rest;

  LanesOf begin() const { return *this; }
  static LanesOf end() { return {0}; }
  unsigned operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const LanesOf&) const = default;
};

template <class T>
T load_from(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void store_to(std::byte* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

}  // namespace cukiln::cpu
