#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "cpu/address_space.hpp"
#include "cpu/executor/global_memory.hpp"
#include "cpu/heap.hpp"

namespace cukiln::cpu {

/// Everything that one device has allocated or registered. Safe to share by threads.
class Memory final : public GlobalMemory {
 public:
  /// With `tracks_writes`, memory that starts uninitialised has a Shadow.
  explicit Memory(std::uint64_t capacity, bool tracks_writes = false)
      : capacity_(capacity), tracks_writes_(tracks_writes) {}

  std::optional<Region> find(std::uint64_t address) const override;
  std::optional<Landmark> nearest(std::uint64_t address) const override;
  Region allocate(std::uint64_t size, MemoryKind kind) override;
  void release(std::uint64_t address) override;
  std::uint64_t heap_allocate(std::uint64_t size) override;
  bool heap_release(std::uint64_t address) override;

  /// As `allocate`, and keeps the caller's flags for `flags_of`.
  Region allocate(std::uint64_t size, MemoryKind kind, unsigned flags);
  unsigned flags_of(const Region& region) const;

  /// Refuses a range that is not writable, or holds any of this device's memory.
  void require_adoptable(std::uint64_t address, std::uint64_t size) const;

  /// Lets kernels touch an adoptable range of the caller's own memory until `release`.
  void adopt(std::uint64_t address, std::uint64_t size);

  /// Whether `address` is the device's, even if it is freed or lies between allocations.
  bool reserves(std::uint64_t address) const { return addresses_.nearest(address).has_value(); }

  /// The heap is made at the first `malloc`, and any change is refused from then on.
  std::uint64_t heap_capacity() const { return heap_capacity_; }
  void set_heap_capacity(std::uint64_t bytes);

  /// The allocation that holds all of a range. Refuses a range that none does.
  Region holding(std::uint64_t address, std::uint64_t size) const;

  /// Promises to `release` an allocation once queued work is done with it. Refuses anything but the
  /// start of one of this kind, and a second promise.
  void retire(std::uint64_t address, MemoryKind kind);

  /// Waits for promised releases if they stand in the way of `size` bytes. A GPU's pool reuses such
  /// memory at once, so a program that runs far ahead of its stream must not pile it up here.
  /// Gives false if the wait is interrupted.
  [[nodiscard]] bool make_room(std::uint64_t size);

  std::uint64_t capacity() const { return capacity_; }
  std::uint64_t available() const;

 private:
  struct Allocation {
    Region region;
    std::uint64_t cost = 0;  ///< What it counts for against the capacity.
    unsigned flags = 0;
    bool is_retired = false;
  };

  Region place(std::uint64_t size, MemoryKind kind);

  std::optional<Landmark> nearest_registered(std::uint64_t address) const;
  Heap& made_heap();

  /// Null unless the heap has been used and `address` is in it.
  Heap* heap_at(std::uint64_t address) const;

  const std::uint64_t capacity_;
  const bool tracks_writes_;
  AddressSpace addresses_;

  mutable std::shared_mutex mutex_;
  std::condition_variable_any released_;
  std::map<std::uint64_t, Allocation> allocations_;
  std::uint64_t used_ = 0;
  std::uint64_t retired_ = 0;

  std::mutex heap_mutex_;
  std::atomic<std::uint64_t> heap_capacity_ = Heap::default_capacity;
  std::optional<Heap> heap_;
  std::atomic<Heap*> published_heap_ = nullptr;
};

}  // namespace cukiln::cpu
