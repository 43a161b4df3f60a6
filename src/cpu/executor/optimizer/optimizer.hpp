#pragma once

#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

/// Whether each warp of a block lies within one row, so that `%tid.x` counts up through its lanes.
enum class Rows : bool { split_warps, hold_warps };

inline Rows rows_of(const LaunchShape& shape) {
  const auto [x, y, z] = shape.block;
  return x % warp_size == 0 || y * z == 1 ? Rows::hold_warps : Rows::split_warps;
}

/// Makes a decoded program ready to run. It is right for any launch, and fastest with such `rows`.
Program optimize(Program program, Rows rows);

}  // namespace cukiln::cpu
