#pragma once

#include "cpu/executor/block.hpp"

namespace cukiln::cpu {

/// The report of a trap, made while the block still stands where it was thrown.
Fault describe_trap(Block& block, const Trap& trap);

/// The report of a launch that was stopped from outside.
Fault describe_stop(const Launch& launch);

}  // namespace cukiln::cpu
