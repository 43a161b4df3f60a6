#include "cpu/device.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/executor/simd.hpp"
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

std::span<Device* const> devices() {
  static const std::array all{new Device(0)};
  return all;
}

Device& device_at(int ordinal) {
  require(ordinal >= 0 && std::cmp_less(ordinal, devices().size()), Status::invalid_device);
  return *devices()[ordinal];
}

Device& owner_of(driver::Context context) {
  const auto found = std::ranges::find(devices(), context, &Device::context);
  require(found != devices().end(), Status::invalid_context);
  return **found;
}

}  // namespace cukiln::cpu
