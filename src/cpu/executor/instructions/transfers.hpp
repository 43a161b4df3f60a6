#pragma once

// The handlers that move values between memory and registers.

#include "cpu/executor/op.hpp"

namespace cukiln::cpu {

struct Transfer {
  Handler indivisible;  ///< Moves each lane's vector in one piece.
  Handler usual;
  Handler shortcut;
};

/// Both move 1, 2 or 4 elements, and at most 16 bytes. A load gives them in `out`, and a store
/// takes them from `in[1]` on.
Transfer loading(Space space, ptx::Type type, unsigned elements);
Transfer storing(Space space, ptx::Type type, unsigned elements);

}  // namespace cukiln::cpu
