#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace cukiln::detail {

/// The host's side of `Axis` in access.cuh: an extent, and the means to divide by it.
struct Axis {
  std::int64_t extent = 1;
  std::uint64_t multiplier = 0;
  std::int64_t shift = 0;

  void prepare_division() {
    using Wide = unsigned __int128;
    const auto divisor = static_cast<std::uint64_t>(std::max<std::int64_t>(extent, 1));
    shift = std::bit_width(divisor - 1);
    multiplier = (Wide{(std::uint64_t{1} << shift) - divisor} << 64) / divisor + 1;
  }
};

}  // namespace cukiln::detail
