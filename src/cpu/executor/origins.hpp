#pragma once

// Says in the user's terms where things are.

#include <string>

#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

/// As in "kernel.cu:12", or the line of the PTX if it has no line information.
std::string describe_origin(const ptx::Module& module, const ptx::Instruction& instruction);

/// As in "(3, 0, 0)".
std::string describe_thread(const LaunchShape& shape, U32 thread);

/// A variable's name as it was declared.
std::string source_name(const std::string& symbol);

}  // namespace cukiln::cpu
