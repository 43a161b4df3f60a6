#pragma once

// Generic addresses (ISA 6.4.1.1). A global or constant address is a host address. The other
// spaces have 32-bit addresses, seen through windows that lie where no host memory can.

#include "cpu/executor/lanes.hpp"
#include "ptx/types.hpp"

namespace cukiln::cpu {

using ptx::Space;

inline constexpr unsigned window_shift = 40;
inline constexpr U64 first_window = 0xC0DE'0000'0000'0000;

constexpr bool has_window(Space space) {
  return space == Space::shared || space == Space::local || space == Space::parameter;
}

/// The generic address of a space's byte 0. It is in the middle of the window, so that an access
/// before the start is still reported against the right space.
constexpr U64 window_base(Space space) {
  if (!has_window(space)) return 0;
  return first_window + (static_cast<U64>(space) << window_shift) + (U64{1} << (window_shift - 1));
}

constexpr Space space_of(U64 generic_address) {
  const U64 window = (generic_address - first_window) >> window_shift;
  const bool inside =
      window >= static_cast<U64>(Space::shared) && window <= static_cast<U64>(Space::parameter);
  return inside ? static_cast<Space>(window) : Space::global;
}

/// Each shared variable lies in the middle of a window of its own, so that an overrun of one does
/// not land in the next.
inline constexpr unsigned shared_window_shift = 20;
inline constexpr U32 max_shared_windows = 1 << (32 - shared_window_shift);

constexpr U32 shared_address(U32 window) { return (2 * window + 1) << (shared_window_shift - 1); }

/// The first window holds what the system reserves in each block, which cooperative groups use.
inline constexpr U32 reserved_shared_offset = shared_address(0);
inline constexpr U32 reserved_shared_bytes = 1024;

/// What a pointer to a module's function holds. No access can reach it.
constexpr U64 function_address(U32 index) { return first_window + U64{index} * 16; }

/// The reverse, which is out of range for anything but a function's address.
constexpr U64 function_index(U64 address) { return std::rotr(address - first_window, 4); }

constexpr U64 align_up(U64 offset, U64 alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace cukiln::cpu
