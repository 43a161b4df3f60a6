#pragma once

// Checks a whole warp's accesses at once where they all lie in one extent, as they nearly always
// do.

#include <optional>

#include "cpu/executor/block.hpp"

namespace cukiln::cpu {

/// The host memory of a whole warp whose address is affine with just this stride, or null. It looks
/// within the extent that the op last used. A 32-bit address that wraps is left to the others.
inline std::byte* locate_whole(Warp& warp, const Op& op, unsigned size, unsigned stride) {
  const Affine address = warp.registers().affine(op.in[0]);
  if (!warp.registers().is_affine(op.in[0]) || address.stride != stride) return nullptr;
  const Extent& extent = warp.block().extent(op);
  const U64 first = address.base + op.immediate;
  const U64 offset = first - extent.start;
  const bool fits = offset < extent.starts && offset + stride * (warp_size - 1) < extent.starts;
  return fits && (first & (size - 1)) == 0 ? extent.host + offset : nullptr;
}

/// Host memory at even steps from one lane to the next.
struct Strided {
  std::byte* first;  ///< That of the lowest lane that takes part.
  S64 stride;
};

/// For an op that takes its shortcut, within the extent that it last used. Only the two ends need a
/// check.
inline std::optional<Strided> locate_strided(Warp& warp, const Op& op, Mask lanes, unsigned size) {
  if (!warp.registers().is_affine(op.in[0])) return std::nullopt;
  const auto [base, stride] = warp.registers().affine(op.in[0]);
  U64 first = base + op.immediate + stride * first_lane(lanes);
  if (has_window(op.space)) first = static_cast<U32>(first);
  const bool could_wrap = static_cast<S64>(stride) != static_cast<S32>(stride);
  if (could_wrap || ((first | stride) & (size - 1)) != 0) return std::nullopt;

  const Extent& extent = warp.block().extent(op);
  const U64 offset = first - extent.start;
  const U64 last_offset = offset + stride * (last_lane(lanes) - first_lane(lanes));
  if (offset >= extent.starts || last_offset >= extent.starts) return std::nullopt;
  return Strided{extent.host + offset, static_cast<S64>(stride)};
}

/// Judges many offsets at once, given the OR of them all and that of their distances to the last
/// one allowed. If one is outside, it or its distance is negative.
template <class Offset>
bool are_aligned_and_inside(Offset all_offsets, Offset all_distances, unsigned size) {
  return (all_offsets & (size - 1)) == 0 &&
         static_cast<std::make_signed_t<Offset>>(all_offsets | all_distances) >= 0;
}

/// Host memory for a whole warp, in segments of lanes that each share one address or have
/// consecutive ones. That is how the rows of a narrow block, such as 16 x 16, use memory.
struct Segmented {
  static constexpr unsigned length = 8;

  std::byte* host;
  std::array<U64, warp_size / length> offsets;
  bool is_dense;

  /// Offset is the type of the op's addresses. Looks within the extent that the op last used.
  template <class Offset, unsigned size>
  bool locate(Warp& warp, const Op& op) {
    const std::byte* const bases = warp.registers().at(op.in[0]);
    is_dense = load_from<Offset>(bases) != load_from<Offset>(bases + sizeof(Offset));
    const Extent& extent = warp.block().extent(op);
    return is_dense ? locate<Offset, size, size>(bases, op.immediate, extent)
                    : locate<Offset, size, 0>(bases, op.immediate, extent);
  }

 private:
  template <class Offset, unsigned size, unsigned stride>
  bool locate(const std::byte* bases, U64 immediate, const Extent& extent) {
    const auto base = [=](unsigned lane) {
      return load_from<Offset>(bases + lane * sizeof(Offset));
    };
    const U64 last = extent.starts - 1 - stride * (length - 1);
    U64 all_offsets = extent.start & (size - 1);
    U64 all_distances = 0;
    std::array<Offset, length> strays{};
#pragma GCC unroll 4
    for (unsigned first = 0; first < warp_size; first += length) {
      const U64 offset = base(first) + immediate - extent.start;
      all_offsets |= offset;
      all_distances |= last - offset;
      offsets[first / length] = offset;
#pragma GCC unroll 1
      for (unsigned i = 0; i < length; ++i) strays[i] |= base(first + i) - base(first) - i * stride;
    }
    Offset any_stray = 0;
#pragma GCC unroll 1
    for (const Offset stray : strays) any_stray |= stray;
    host = extent.host;
    return any_stray == 0 && are_aligned_and_inside(all_offsets, all_distances, size);
  }
};

/// Host memory anywhere in one extent. Lanes that take no part have offset 0.
template <class Offset>
struct Scattered {
  std::byte* host;
  Lanes<Offset> offsets;

  std::byte* operator[](unsigned lane) const { return host + offsets[lane]; }

  /// Offset is the type of the op's addresses. False if some lane needs a closer look.
  bool locate(Warp& warp, const Op& op, Mask lanes, unsigned size, Access access) {
    const std::byte* const bases = warp.registers().at(op.in[0]);
    const auto base = [=](unsigned lane) {
      return load_from<Offset>(bases + lane * sizeof(Offset));
    };
    const Offset first = base(first_lane(lanes)) + op.immediate;
    Extent& extent = warp.block().extent(op);
    if (first - extent.start >= extent.starts) extent = extent_at(warp, op, first, size, access);
    if (extent.starts == 0 || (extent.start & (size - 1)) != 0) return false;

    const Offset shift = op.immediate - extent.start;
    const Offset last = extent.starts - 1;
    Offset all_offsets = 0;
    Offset all_distances = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const Offset bit = lane_bit[lane];
      const Offset offset = (base(lane) + shift) & ((lanes & bit) == bit ? ~Offset{0} : 0);
      offsets[lane] = offset;
      all_offsets |= offset;
      all_distances |= last - offset;
    }
    host = extent.host;
    return are_aligned_and_inside(all_offsets, all_distances, size);
  }
};

/// Checks the accesses of `lanes`, as `locate_each` does, and calls `use` with something that gives
/// each one's host memory by subscript.
void with_locations(Warp& warp, const Op& op, Mask lanes, unsigned size, Access access, auto use) {
  if (has_window(op.space)) {
    if (Scattered<U32> hosts; hosts.locate(warp, op, lanes, size, access)) return use(hosts);
  } else {
    if (Scattered<U64> hosts; hosts.locate(warp, op, lanes, size, access)) return use(hosts);
  }
  use(locate_each(warp, op, lanes, size, access));
}

inline Lanes<std::byte*> locate(Warp& warp, const Op& op, Mask lanes, unsigned size,
                                Access access) {
  Lanes<std::byte*> hosts;
  with_locations(warp, op, lanes, size, access, [&](const auto& located) {
    for (const unsigned lane : LanesOf{lanes}) hosts[lane] = located[lane];
  });
  return hosts;
}

}  // namespace cukiln::cpu
