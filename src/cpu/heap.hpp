#pragma once

#include <array>
#include <map>
#include <shared_mutex>

#include "cpu/executor/global_memory.hpp"

namespace cukiln::cpu {

/// The blocks of kernels' `malloc`. There may be a great many, so they share one arena, with short
/// gaps. Small and large blocks each go round a half of it, which puts off the reuse of a freed
/// block and lets no small ones stand in a large one's way. Safe to share by threads.
class Heap {
 public:
  /// As on a GPU by default.
  static constexpr std::uint64_t default_capacity = 8 << 20;

  static std::uint64_t arena_size(std::uint64_t capacity);

  Heap(Region arena, std::uint64_t capacity) : arena_(std::move(arena)), capacity_(capacity) {}

  bool covers(std::uint64_t address) const { return address - arena_.address < arena_.size; }

  // As in GlobalMemory.
  std::uint64_t allocate(std::uint64_t size);
  bool release(std::uint64_t address);
  std::optional<Region> find(std::uint64_t address) const;
  std::optional<Landmark> nearest(std::uint64_t address) const;

 private:
  std::optional<std::uint64_t> find_room(std::uint64_t from, std::uint64_t end,
                                         std::uint64_t size) const;

  const Region arena_;
  const std::uint64_t capacity_;
  mutable std::shared_mutex mutex_;
  std::map<std::uint64_t, Landmark> blocks_;  ///< By where the gap before each starts.
  std::array<std::uint64_t, 2> next_{};       ///< Where each half's last block ended, or 0.
  std::uint64_t used_ = 0;
};

}  // namespace cukiln::cpu
