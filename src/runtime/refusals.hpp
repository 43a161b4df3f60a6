#pragma once

// The words for a refused argument. Nothing here runs until a check has failed.

#include "runtime/packing.hpp"

namespace cukiln::detail {

struct Mismatch {
  const compiler::Signature& kernel;
  std::size_t position;
  const Slot& slot;
  const Argument& argument;
  Place device;
};

[[noreturn]] void refuse_count(const compiler::Signature& kernel, std::size_t expected,
                               std::size_t given);

[[noreturn]] void refuse_argument(const Mismatch& mismatch, Problem problem);

}  // namespace cukiln::detail
