#include "cpu/device.hpp"

#include <array>
#include <utility>

#include "cpu/executor/simd.hpp"
#include "cpu/limits.hpp"
#include "support/format.hpp"
#include "support/system.hpp"

namespace cukiln::cpu {

Device::Device(int ordinal)
    : ordinal(ordinal),
      name(format("{} ({})", processor_name(), simd_name(available_simd()))),
      processors(usable_processors()),
      context(reinterpret_cast<driver::Context>(next_handle())),
      memory(physical_memory(), wants_checks()),
      helpers(processors - 1) {}

int Device::attribute(driver::DeviceAttribute which) const {
  using enum driver::DeviceAttribute;
  switch (which) {
    case max_threads_per_block: return limits::threads_per_block;
    case max_block_x: return limits::block[0];
    case max_block_y: return limits::block[1];
    case max_block_z: return limits::block[2];
    case max_grid_x: return limits::grid[0];
    case max_grid_y: return limits::grid[1];
    case max_grid_z: return limits::grid[2];
    case max_shared_per_block: return limits::shared_bytes;
    case max_shared_per_block_opt_in: return limits::shared_bytes_opt_in;
    case warp_size: return limits::warp_size;
    case multiprocessors: return processors;
    case capability_major: return limits::capability / 10;
    case capability_minor: return limits::capability % 10;
    case cooperative_launch:
    case memory_pools_supported: return 1;
  }
  throw Refusal(Status::invalid_value);
}

std::span<Device* const> devices() {
  static const std::array all{new Device(0)};
  return all;
}

Device& device_at(int ordinal) {
  require(ordinal >= 0 && std::cmp_less(ordinal, devices().size()), Status::invalid_device);
  return *devices()[ordinal];
}

}  // namespace cukiln::cpu
