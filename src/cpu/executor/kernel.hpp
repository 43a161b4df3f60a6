#pragma once

#include <memory>

#include "cpu/executor/launch.hpp"

namespace cukiln::cpu {

/// A kernel that interprets `program`.
std::unique_ptr<const Kernel> make_kernel(Program program, Surroundings surroundings);

}  // namespace cukiln::cpu
