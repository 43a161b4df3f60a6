#pragma once

#include "cpu/executor/global_memory.hpp"

namespace cukiln::cpu {

struct Device;

/// Whether every device may touch it, as unified addressing has it, whichever one made it.
inline bool is_shared(MemoryKind kind) {
  return kind == MemoryKind::pinned || kind == MemoryKind::registered ||
         kind == MemoryKind::managed;
}

/// What one device's kernels may touch: its own memory, and what the others share.
class Reach final : public GlobalMemory {
 public:
  explicit Reach(Device& device) : device_(device) {}

  std::optional<Region> find(std::uint64_t address) const override;
  std::optional<Landmark> nearest(std::uint64_t address) const override;
  Region allocate(std::uint64_t size, MemoryKind kind) override;
  void release(std::uint64_t address) override;
  std::uint64_t heap_allocate(std::uint64_t size) override;
  bool heap_release(std::uint64_t address) override;

 private:
  Device& device_;
};

}  // namespace cukiln::cpu
