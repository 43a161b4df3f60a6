#pragma once

// Says in the user's terms where things are.

#include <string>

#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

/// As in "1 byte" and "4 bytes".
std::string counted(U64 count, std::string_view noun);

/// As in "(3, 0, 0)".
std::string describe_thread(const LaunchShape& shape, U32 thread);

/// A variable's name as it was declared.
std::string source_name(const std::string& linked_symbol);

}  // namespace cukiln::cpu
