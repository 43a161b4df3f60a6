#pragma once

#include <vector>

#include "cpu/executor/reports/backtrace.hpp"

namespace cukiln::cpu {

/// Something that an address may have been computed from.
struct Root {
  enum class Kind { parameter, variable };

  Kind kind;
  U32 index;       ///< Among the kernel's parameters, or the module's variables.
  U64 offset = 0;  ///< Within a parameter that is a struct.
};

/// The roots of the address of a load, store or atomic, found by reading the code backwards. That
/// holds however far the access went astray. Empty if the pointer may have come from memory.
std::vector<Root> trace_address(const Backtrace& frames);

}  // namespace cukiln::cpu
