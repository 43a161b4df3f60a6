#include "cpu/device.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "cpu/executor/simd.hpp"
#include "cpu/limits.hpp"
#include "support/format.hpp"
#include "support/system.hpp"

namespace cukiln::cpu {
namespace {

// The list only grows, so that it can be read with no lock.
std::array<Device*, limits::devices> opened;
std::atomic<std::size_t> opened_count = 0;

Device* find_opened(int ordinal) {
  const std::span<Device* const> all = opened_devices();
  const auto found = std::ranges::find(all, ordinal, &Device::ordinal);
  return found != all.end() ? *found : nullptr;
}

HelperPool& shared_helpers() {
  static auto& pool = *new HelperPool(usable_processors() - 1);
  return pool;
}

}  // namespace

Device::Device(int ordinal)
    : ordinal(ordinal),
      name(format("{} ({})", processor_name(), simd_name(available_simd()))),
      processors(usable_processors()),
      context(reinterpret_cast<driver::Context>(next_handle())),
      memory(physical_memory(), wants_checks()),
      helpers(shared_helpers()) {}

std::span<Device* const> opened_devices() {
  return {opened.data(), opened_count.load(std::memory_order_acquire)};
}

Device& device_at(int ordinal) {
  require(ordinal >= 0 && ordinal < limits::devices, Status::invalid_device);
  if (Device* known = find_opened(ordinal)) return *known;
  static auto& mutex = *new std::mutex;
  const std::lock_guard lock(mutex);
  if (Device* known = find_opened(ordinal)) return *known;
  Device* const made = opened[opened_count] = new Device(ordinal);
  ++opened_count;
  return *made;
}

Device& owner_of(driver::Context context) {
  const std::span<Device* const> all = opened_devices();
  const auto found = std::ranges::find(all, context, &Device::context);
  require(found != all.end(), Status::invalid_context);
  return **found;
}

Device* owner_of_address(std::uint64_t address) {
  for (Device* device : opened_devices()) {
    if (device->memory.reserves(address) || device->memory.find(address)) return device;
  }
  return nullptr;
}

}  // namespace cukiln::cpu
