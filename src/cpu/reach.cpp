#include "cpu/reach.hpp"

#include "cpu/device.hpp"

namespace cukiln::cpu {

std::optional<Region> Reach::find(std::uint64_t address) const {
  if (std::optional<Region> own = device_.memory.find(address)) return own;
  for (const Device* other : opened_devices()) {
    if (other == &device_) continue;
    std::optional<Region> region = other->memory.find(address);
    if (region && is_shared(region->kind)) return region;
  }
  return std::nullopt;
}

std::optional<Landmark> Reach::nearest(std::uint64_t address) const {
  if (std::optional<Landmark> own = device_.memory.nearest(address)) return own;
  for (const Device* other : opened_devices()) {
    std::optional<Landmark> landmark = other->memory.nearest(address);
    if (!landmark) continue;
    if (!is_shared(landmark->kind)) landmark->apart = {other->ordinal, device_.ordinal};
    return landmark;
  }
  return std::nullopt;
}

Region Reach::allocate(std::uint64_t size, MemoryKind kind) {
  return device_.memory.allocate(size, kind);
}

void Reach::release(std::uint64_t address) { device_.memory.release(address); }

std::uint64_t Reach::heap_allocate(std::uint64_t size) {
  return device_.memory.heap_allocate(size);
}

bool Reach::heap_release(std::uint64_t address) { return device_.memory.heap_release(address); }

}  // namespace cukiln::cpu
