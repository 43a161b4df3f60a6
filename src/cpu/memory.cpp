#include "cpu/memory.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>

#include "cpu/refusal.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::align_val_t alignment{256};

/// Follows each allocation and belongs to none, so that a short overrun never lands in a neighbour.
constexpr std::uint64_t gap = 1024;

// A huge allocation is spoiled only at its ends, so that pages nobody touches cost nothing.
void fill_with_garbage(std::byte* bytes, std::uint64_t size) {
  constexpr int garbage = 0xCD;  // Far from zero as any type of number.
  constexpr std::uint64_t each_end = 16 * mebibyte;
  const std::uint64_t head = std::min(size, each_end);
  const std::uint64_t tail = std::min(size - head, each_end);
  std::memset(bytes, garbage, head);
  std::memset(bytes + size - tail, garbage, tail);
}

}  // namespace

std::optional<Region> Memory::find(std::uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return std::nullopt;
  const Region& region = std::prev(after)->second.region;
  if (address - region.address >= region.size) return std::nullopt;
  return region;
}

Region Memory::holding(std::uint64_t address, std::uint64_t size) const {
  std::optional<Region> region = find(address);
  if (!region) {
    throw Refusal(Status::invalid_value, format("{:#x} is not in any live allocation", address));
  }
  const std::uint64_t offset = address - region->address;
  if (size > region->size - offset) {
    throw Refusal(Status::invalid_value,
                  format("{} bytes at offset {} run past the end of an allocation of {} bytes",
                         size, offset, region->size));
  }
  return std::move(*region);
}

Region Memory::allocate(std::uint64_t size, Kind kind) {
  if (size > available()) throw std::bad_alloc();
  const std::shared_ptr<void> bytes(operator new(size + gap, alignment),
                                    [](void* start) { operator delete(start, alignment); });
  fill_with_garbage(static_cast<std::byte*>(bytes.get()), size);
  Region region{reinterpret_cast<std::uint64_t>(bytes.get()), size, bytes};

  const std::lock_guard lock(mutex_);
  if (size > capacity_ - used_) throw std::bad_alloc();  // Another thread came first.
  allocations_.emplace(region.address, Allocation{region, kind});
  used_ += size;
  return region;
}

void Memory::release(std::uint64_t address) {
  std::unique_lock lock(mutex_);
  const auto removed = allocations_.extract(address);
  if (removed.empty()) return;
  const Allocation& allocation = removed.mapped();
  used_ -= allocation.region.size;
  if (allocation.is_retired) retired_ -= allocation.region.size;
  lock.unlock();  // Giving the pages back is slow.
  released_.notify_all();
}

void Memory::retire(std::uint64_t address, Kind kind) {
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.find(address);
  require(found != allocations_.end() && found->second.kind == kind && !found->second.is_retired);
  found->second.is_retired = true;
  retired_ += found->second.region.size;
}

void Memory::make_room(std::uint64_t size) {
  constexpr std::uint64_t tolerable_backlog = 256 * mebibyte;
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] {
    const std::uint64_t unused = capacity_ - used_;
    if (size > unused) return size > unused + retired_;  // If it can never fit, why wait?
    // The bound on a stream's queue is enough to keep small allocations in check.
    return size < mebibyte || retired_ <= tolerable_backlog;
  });
}

std::uint64_t Memory::available() const {
  const std::shared_lock lock(mutex_);
  return capacity_ - used_;
}

}  // namespace cukiln::cpu
