#include "cpu/attributes.hpp"

#include <algorithm>
#include <climits>

#include "cpu/limits.hpp"
#include "support/system.hpp"

namespace cukiln::cpu {

int attribute_of(const Device& device, driver::DeviceAttribute which) {
  constexpr int last_attribute = 147;
  require(static_cast<int>(which) >= 1 && static_cast<int>(which) <= last_attribute);

  using enum driver::DeviceAttribute;
  switch (which) {
    case capability_major: return limits::capability / 10;
    case capability_minor: return limits::capability % 10;
    case max_threads_per_block: return limits::threads_per_block;
    case max_block_x: return limits::block[0];
    case max_block_y: return limits::block[1];
    case max_block_z: return limits::block[2];
    case max_grid_x: return limits::grid[0];
    case max_grid_y: return limits::grid[1];
    case max_grid_z: return limits::grid[2];
    case max_shared_per_block: return limits::shared_bytes;
    case max_shared_per_block_opt_in:
    case resident_shared_bytes: return limits::shared_bytes_opt_in;
    case constant_bytes: return limits::constant_bytes;
    case max_pitch: return limits::pitch;
    case warp_size: return limits::warp_size;
    case registers_per_block:
    case resident_registers: return limits::resident_registers;
    case resident_threads: return limits::resident_warps * limits::warp_size;
    case resident_blocks: return limits::resident_blocks;

    case multiprocessors: return device.processors;
    case pci_bus: return device.ordinal;
    case cache_bytes: return std::clamp<std::size_t>(largest_cache(), 256 << 10, INT_MAX);
    case texture_alignment:
    case surface_alignment: return 256;  // That of every allocation.
    case texture_pitch_alignment: return 32;

    // A kernel's clock counts nanoseconds. The memory's figures are nominal: a process cannot learn
    // the real ones, and programs divide by them.
    case clock_kilohertz:
    case memory_kilohertz: return 1'000'000;
    case memory_bus_bits: return 64;

    case copy_engines:  // Which means that copies run in both directions beside a kernel.
    case single_to_double_speed: return 2;
    case numa_node:
    case host_numa_node: return -1;

    case caches_global_memory:
    case caches_local_memory:
    case concurrent_kernels:
    case concurrent_managed_access:
    case cooperative_launch:
    case host_atomics:
    case integrated:
    case managed_memory:
    case managed_without_migration:
    case maps_host_memory:
    case memory_pools_supported:
    case overlaps_copies:
    case preemption:
    case registered_at_host_address:
    case registers_host_memory:
    case sync_domains:
    case unified_addressing: return 1;

    default: return array_limit(which).value_or(0);  // The rest are things that this device lacks.
  }
}

}  // namespace cukiln::cpu
