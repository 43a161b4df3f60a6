#pragma once

#include <array>
#include <cstdint>

/// The limits of compute capability 8.0, which the CPU device presents.
namespace cukiln::cpu::limits {

inline constexpr int devices = 16;  ///< As many GPUs as the largest machines have.
inline constexpr unsigned capability = 80;
inline constexpr unsigned warp_size = 32;
inline constexpr std::uint32_t threads_per_block = 1024;
inline constexpr std::array<std::uint32_t, 3> block{1024, 1024, 64};
inline constexpr std::array<std::uint32_t, 3> grid{0x7FFF'FFFF, 65535, 65535};
inline constexpr std::uint32_t shared_bytes = 48 * 1024;
inline constexpr std::uint32_t shared_bytes_opt_in = 163 * 1024;
inline constexpr std::uint32_t constant_bytes = 64 * 1024;
inline constexpr std::uint32_t local_bytes = 512 * 1024;
inline constexpr std::uint32_t pitch = 0x7FFF'FFFF;

// What one of a GPU's multiprocessors holds at once.
inline constexpr std::uint32_t resident_blocks = 32;
inline constexpr std::uint32_t resident_warps = 64;
inline constexpr std::uint32_t resident_registers = 64 * 1024;

/// The whole device holds as much as a GPU with this many, which is more than any has. So a grid
/// that is sized for a GPU runs here, however few the processors.
inline constexpr std::uint32_t emulated_multiprocessors = 256;

}  // namespace cukiln::cpu::limits
