#pragma once

// Checks a whole warp's accesses at once where they all lie in one extent, as they nearly always
// do.

#include <optional>

#include "cpu/executor/block.hpp"

namespace cukiln::cpu {

inline const Extent& extent_around(Warp& warp, const Op& op, U64 address, unsigned size,
                                   Access access) {
  Extent& extent = warp.block().extent(op);
  if (address - extent.start >= extent.starts) [[unlikely]] {
    extent = extent_at(warp, op, address, size, access);
  }
  return extent;
}

/// Host memory at even steps from one lane to the next.
struct Strided {
  std::byte* first;  ///< That of the lowest lane that takes part.
  S64 stride;
};

/// For an op that takes its shortcut. Only the two ends need a check.
inline std::optional<Strided> locate_affine(Warp& warp, const Op& op, Mask lanes, unsigned size,
                                            Access access) {
  if (!warp.registers().is_affine(op.in[0])) return std::nullopt;
  const auto [base, stride] = warp.registers().affine(op.in[0]);
  U64 first = base + op.immediate + stride * first_lane(lanes);
  if (has_window(op.space)) first = static_cast<U32>(first);
  const bool could_wrap = static_cast<S64>(stride) != static_cast<S32>(stride);
  if (could_wrap || ((first | stride) & (size - 1)) != 0) return std::nullopt;

  const Extent& extent = extent_around(warp, op, first, size, access);
  const U64 offset = first - extent.start;
  const U64 last_offset = offset + stride * (last_lane(lanes) - first_lane(lanes));
  if (offset >= extent.starts || last_offset >= extent.starts) return std::nullopt;
  return Strided{extent.host + offset, static_cast<S64>(stride)};
}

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
    const Extent& extent = extent_around(warp, op, first, size, access);
    if (extent.starts == 0 || (extent.start & (size - 1)) != 0) return false;

    // If each offset is within 0 and `last`, so is its distance to `last`, and no top bit is set.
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
    return (all_offsets & (size - 1)) == 0 &&
           static_cast<std::make_signed_t<Offset>>(all_offsets | all_distances) >= 0;
  }
};

/// Checks the accesses of `lanes`, as `locate_each` does, and calls `use` with something that gives
/// each one's host memory by subscript.
void with_locations(Warp& warp, const Op& op, Mask lanes, unsigned size, Access access, auto use) {
  if (op.space == Space::shared) {
    if (Scattered<U32> hosts; hosts.locate(warp, op, lanes, size, access)) return use(hosts);
  } else if (!has_window(op.space)) {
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
