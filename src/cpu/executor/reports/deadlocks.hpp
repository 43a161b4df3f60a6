#pragma once

#include <span>

#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {

/// Reports why none of a block's warps can go on, although some have not exited.
[[noreturn]] void trap_deadlock(std::span<Warp> warps);

}  // namespace cukiln::cpu
