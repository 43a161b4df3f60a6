#pragma once

// Decides which host memory a kernel may touch.

#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {

enum class Access : U8 { read, write, update, asynchronous_write };

std::string_view access_name(Access access);

/// How many of an access's bytes must be in bounds. libcu++ does an atomic on one or two bytes by
/// way of the word around them, which may run past the end of an array, though not of its page.
unsigned bytes_meant(const Warp& warp, const Op& op, unsigned size);

/// A range of addresses in one op's space, within which its accesses need no check but alignment.
struct Extent {
  U64 start = 0;
  U64 starts = 0;  ///< At how many of its bytes an access may start.
  std::byte* host = nullptr;
};

/// The extent around an address. It is empty if there is none, or if each access must be looked at.
Extent extent_at(Warp& warp, const Op& op, U64 address, unsigned size, Access access);

/// The host memory at which each of `lanes` accesses `size` bytes, a power of two. The address is
/// `op.in[0] + op.immediate` in `op.space`. Traps if one is misaligned or out of bounds.
Lanes<std::byte*> locate_each(Warp& warp, const Op& op, Mask lanes, unsigned size, Access access);

/// The same for one lane's access at a generic address.
std::byte* locate_generic(Warp& warp, const Op& op, unsigned lane, U64 address, unsigned size,
                          Access access = Access::read);

}  // namespace cukiln::cpu
