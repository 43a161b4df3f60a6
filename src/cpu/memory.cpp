#include "cpu/memory.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>

#include "cpu/executor/shadow.hpp"
#include "cpu/refusal.hpp"
#include "cpu/waiting.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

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
  if (const Heap* heap = heap_at(address)) return heap->find(address);
  const std::shared_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return std::nullopt;
  const Region& region = std::prev(after)->second.region;
  if (address - region.address >= region.size) return std::nullopt;
  return region;
}

std::optional<Landmark> Memory::nearest(std::uint64_t address) const {
  if (const Heap* heap = heap_at(address)) return heap->nearest(address);
  std::optional<Landmark> landmark = addresses_.nearest(address);
  if (!landmark) return nearest_registered(address);
  if (landmark->kind == MemoryKind::heap) return std::nullopt;
  landmark->is_freed = !find(landmark->address);  // A queued copy may keep it mapped.
  return landmark;
}

// Such a range has no plot, so a little on each side of it stands in for one.
std::optional<Landmark> Memory::nearest_registered(std::uint64_t address) const {
  constexpr std::uint64_t margin = 4096;
  const std::shared_lock lock(mutex_);
  std::optional<Landmark> best;
  std::uint64_t least = margin;
  for (const auto& [start, allocation] : allocations_) {
    const Region& region = allocation.region;
    const std::uint64_t distance =
        address < start ? start - address : address - std::min(address, region.end() - 1);
    if (region.kind != MemoryKind::registered || distance >= least) continue;
    least = distance;
    best = Landmark{start, region.size, region.kind};
  }
  return best;
}

Region Memory::holding(std::uint64_t address, std::uint64_t size) const {
  std::optional<Region> region = find(address);
  if (!region) {
    throw Refusal(Status::invalid_value, format("{:#x} is not in any live allocation", address));
  }
  if (region->kind == MemoryKind::heap) {
    throw Refusal(Status::invalid_value, "memory from a kernel's malloc is for kernels only");
  }
  const std::uint64_t offset = address - region->address;
  if (size > region->size - offset) {
    throw Refusal(Status::invalid_value,
                  format("{} bytes at offset {} run past the end of an allocation of {} bytes",
                         size, offset, region->size));
  }
  return std::move(*region);
}

Region Memory::place(std::uint64_t size, MemoryKind kind) {
  Region region = addresses_.place(size, kind);
  if (!tracks_writes_ || (kind != MemoryKind::device && kind != MemoryKind::heap)) return region;
  struct Shadowed {
    Shadowed(const Region& region) : bytes(region.owner), shadow(region.address, region.size) {}
    std::shared_ptr<void> bytes;
    Shadow shadow;
  };
  const auto both = std::make_shared<Shadowed>(region);
  region.owner = both;
  region.shadow = &both->shadow;
  return region;
}

Region Memory::allocate(std::uint64_t size, MemoryKind kind) { return allocate(size, kind, 0); }

Region Memory::allocate(std::uint64_t size, MemoryKind kind, unsigned flags) {
  if (size > available()) throw std::bad_alloc();
  Region region = place(size, kind);
  fill_with_garbage(reinterpret_cast<std::byte*>(region.address), size);

  const std::lock_guard lock(mutex_);
  if (size > capacity_ - used_) throw std::bad_alloc();  // Another thread came first.
  allocations_.emplace(region.address, Allocation{region, size, flags});
  used_ += size;
  return region;
}

unsigned Memory::flags_of(const Region& region) const {
  const std::shared_lock lock(mutex_);
  const auto found = allocations_.find(region.address);
  require(found != allocations_.end());
  return found->second.flags;
}

void Memory::require_adoptable(std::uint64_t address, std::uint64_t size) const {
  if (reserves(address) || !is_writable(address, size)) {
    throw Refusal(Status::invalid_value,
                  "only the program's own writable memory can be registered");
  }
  const std::shared_lock lock(mutex_);
  const auto after = allocations_.lower_bound(address + size);
  require(after == allocations_.begin() || std::prev(after)->second.region.end() <= address,
          Status::host_memory_already_registered);
}

void Memory::adopt(std::uint64_t address, std::uint64_t size) {
  // The owner frees nothing: the bytes stay the caller's.
  const std::shared_ptr<void> owner(reinterpret_cast<void*>(address), [](void*) {});
  const std::lock_guard lock(mutex_);
  allocations_.emplace(address, Allocation{{address, size, owner, MemoryKind::registered}});
}

void Memory::release(std::uint64_t address) {
  std::unique_lock lock(mutex_);
  const auto removed = allocations_.extract(address);
  if (removed.empty()) return;
  const Allocation& allocation = removed.mapped();
  used_ -= allocation.cost;
  if (allocation.is_retired) retired_ -= allocation.cost;
  lock.unlock();  // Giving the pages back is slow.
  released_.notify_all();
}

Heap* Memory::heap_at(std::uint64_t address) const {
  Heap* heap = published_heap_;
  return heap != nullptr && heap->covers(address) ? heap : nullptr;
}

Heap& Memory::made_heap() {
  if (Heap* heap = published_heap_) return *heap;
  const std::lock_guard lock(heap_mutex_);
  if (!heap_) {
    published_heap_ =
        &heap_.emplace(place(Heap::arena_size(heap_capacity_), MemoryKind::heap), heap_capacity_);
  }
  return *heap_;
}

void Memory::set_heap_capacity(std::uint64_t bytes) {
  const std::lock_guard lock(heap_mutex_);
  if (heap_) {
    throw Refusal(Status::invalid_value, "the heap cannot be resized once a kernel has used it");
  }
  require(bytes <= available(), Status::out_of_memory);
  heap_capacity_ = bytes;
}

std::uint64_t Memory::heap_allocate(std::uint64_t size) { return made_heap().allocate(size); }

bool Memory::heap_release(std::uint64_t address) {
  Heap* heap = heap_at(address);
  return heap != nullptr && heap->release(address);
}

void Memory::retire(std::uint64_t address, MemoryKind kind) {
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.find(address);
  require(found != allocations_.end() && found->second.region.kind == kind &&
          !found->second.is_retired);
  found->second.is_retired = true;
  retired_ += found->second.cost;
}

bool Memory::make_room(std::uint64_t size) {
  constexpr std::uint64_t tolerable_backlog = 256 * mebibyte;
  std::unique_lock lock(mutex_);
  return wait_unless_interrupted(released_, lock, [&] {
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
