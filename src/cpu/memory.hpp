#pragma once

#include <condition_variable>
#include <map>
#include <shared_mutex>

#include "cpu/executor/executor.hpp"

namespace cukiln::cpu {

/// Everything that one device's kernels may touch. Safe to share by threads.
class Memory final : public GlobalMemory {
 public:
  /// Each kind is freed by calls of its own.
  enum class Kind { device, pinned, executor };

  explicit Memory(std::uint64_t capacity) : capacity_(capacity) {}

  std::optional<Region> find(std::uint64_t address) const override;
  Region allocate(std::uint64_t size) override { return allocate(size, Kind::executor); }
  void release(std::uint64_t address) override;

  Region allocate(std::uint64_t size, Kind kind);

  /// The allocation that holds all of a range. Refuses a range that none does.
  Region holding(std::uint64_t address, std::uint64_t size) const;

  /// Promises to `release` an allocation once queued work is done with it. Refuses anything but the
  /// start of one of this kind, and a second promise.
  void retire(std::uint64_t address, Kind kind);

  /// Waits for promised releases if they stand in the way of `size` bytes. A GPU's pool reuses such
  /// memory at once, so a program that runs far ahead of its stream must not pile it up here.
  void make_room(std::uint64_t size);

  std::uint64_t capacity() const { return capacity_; }
  std::uint64_t available() const;

 private:
  struct Allocation {
    Region region;
    Kind kind;
    bool is_retired = false;
  };

  const std::uint64_t capacity_;
  mutable std::shared_mutex mutex_;
  std::condition_variable_any released_;
  std::map<std::uint64_t, Allocation> allocations_;
  std::uint64_t used_ = 0;
  std::uint64_t retired_ = 0;
};

}  // namespace cukiln::cpu
