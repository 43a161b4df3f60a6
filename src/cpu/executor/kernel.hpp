#pragma once

#include <memory>

#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

/// A kernel that interprets `program`.
std::unique_ptr<const Kernel> make_kernel(Program program, const GlobalMemory& memory);

}  // namespace cukiln::cpu
