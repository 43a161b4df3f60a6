#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "cpu/executor/global_memory.hpp"
#include "support/pages.hpp"

namespace cukiln::cpu {

/// Places allocations so that a stray access hits none: each lies in the middle of a plot of unused
/// addresses, which is not given out again soon after it is freed. Safe to share by threads.
class AddressSpace {
 public:
  AddressSpace();

  /// Throws std::bad_alloc. The result must not outlive this object.
  Region place(std::uint64_t size, MemoryKind kind);

  /// The allocation whose plot holds `address`. It counts as freed once its owner has gone.
  std::optional<Landmark> nearest(std::uint64_t address) const;

 private:
  struct Plot {
    std::unique_ptr<Pages> pages;
    Landmark allocation;
  };

  void quarantine(const Pages& pages);

  const bool is_scarce_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Plot> plots_;
  std::deque<const Pages*> quarantined_;  ///< The oldest first.
  std::uint64_t quarantined_bytes_ = 0;
};

}  // namespace cukiln::cpu
