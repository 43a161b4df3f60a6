#pragma once

// The one way from a kernel's addresses to host memory. Everything is checked here.

#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {

enum class Access : U8 { read, write, update };

/// The host memory at which each of `lanes` accesses `size` bytes, a power of two. The address is
/// `op.in[0] + op.immediate` in `op.space`. Traps if one is misaligned or out of bounds.
Lanes<std::byte*> locate(Warp& warp, const Op& op, Mask lanes, unsigned size, Access access);

/// The same for one lane's read at a generic address.
const std::byte* locate_generic(Warp& warp, const Op& op, unsigned lane, U64 address,
                                unsigned size);

}  // namespace cukiln::cpu
