#pragma once

#include <vector>

#include "cpu/executor/op.hpp"

namespace cukiln::cpu {

/// One thread's `cp.async` copies in flight. Each lands as late as the manual allows, so a kernel
/// that forgets to wait sees the old contents.
struct AsyncCopies {
  struct Copy {
    U64 group;
    std::byte* destination;
    U32 size;
    std::array<std::byte, 16> bytes;
  };

  std::vector<Copy> pending;
  U64 open_group = 0;
};

}  // namespace cukiln::cpu
