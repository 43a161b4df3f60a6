#pragma once

#include <string>

#include "cpu/executor/launch.hpp"
#include "cpu/executor/reports/backtrace.hpp"

namespace cukiln::cpu {

struct Whereabouts {
  std::string text;       ///< "4 bytes past the end of `y`, 1000 floats"
  bool is_freed = false;  ///< The allocation that was meant is gone.
};

/// Says where `size` bytes at a global address lie, relative to what the thread meant to reach.
Whereabouts describe_address(const Launch& launch, const Backtrace& frames, U64 address, U64 size);

}  // namespace cukiln::cpu
