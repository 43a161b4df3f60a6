#include "cpu/heap.hpp"

#include <cstring>
#include <mutex>

#include "cpu/executor/addresses.hpp"
#include "cpu/executor/call_stack.hpp"
#include "cpu/executor/shadow.hpp"

namespace cukiln::cpu {
namespace {

constexpr std::uint64_t alignment = 16;
constexpr std::uint64_t gap = 128;  // On each side.
constexpr std::uint64_t smallest_large = 4096;

/// What a block counts for against the capacity. A GPU's have a header too.
std::uint64_t cost_of(std::uint64_t size) { return align_up(size, alignment) + 48; }

std::uint64_t footprint_of(std::uint64_t size) { return gap + align_up(size, alignment) + gap; }

std::uint64_t end_of_gap(const Landmark& block) { return align_up(block.end(), alignment) + gap; }

}  // namespace

std::uint64_t Heap::arena_size(std::uint64_t capacity) {
  return 10 * align_up(std::max(capacity, default_capacity), alignment);
}

std::uint64_t Heap::allocate(std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  if (size > capacity_ || used_ + cost_of(size) > capacity_) return 0;
  const std::size_t half = size < smallest_large ? 0 : 1;
  const std::uint64_t first = arena_.address + half * arena_.size / 2;
  const std::uint64_t end = first + arena_.size / 2;
  std::optional<std::uint64_t> start = find_room(std::max(first, next_[half]), end, size);
  if (!start) start = find_room(first, end, size);
  if (!start) return 0;

  next_[half] = *start + footprint_of(size);
  blocks_.erase(blocks_.lower_bound(*start), blocks_.lower_bound(next_[half]));
  const std::uint64_t address = *start + gap;
  blocks_[*start] = {address, size, MemoryKind::heap};
  used_ += cost_of(size);
  std::memset(reinterpret_cast<void*>(address), static_cast<int>(garbage), size);
  if (arena_.shadow != nullptr) arena_.shadow->mark(address, size, false);
  return address;
}

// No block straddles `from`, which is a half's start or the end of a block.
std::optional<std::uint64_t> Heap::find_room(std::uint64_t from, std::uint64_t end,
                                             std::uint64_t size) const {
  for (auto next = blocks_.lower_bound(from); next != blocks_.end(); ++next) {
    const auto& [start, block] = *next;
    if (start >= from + footprint_of(size)) break;
    if (!block.is_freed) from = end_of_gap(block);
  }
  return from + footprint_of(size) <= end ? std::optional(from) : std::nullopt;
}

bool Heap::release(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto found = blocks_.find(address - gap);
  if (found == blocks_.end() || found->second.is_freed) return false;
  found->second.is_freed = true;
  used_ -= cost_of(found->second.size);
  return true;
}

std::optional<Region> Heap::find(std::uint64_t address) const {
  const std::optional<Landmark> block = nearest(address);
  if (!block || block->is_freed || address - block->address >= block->size) return std::nullopt;
  // The arena is never unmapped, so the block needs no owner.
  return Region{block->address, block->size, nullptr, MemoryKind::heap, arena_.shadow};
}

std::optional<Landmark> Heap::nearest(std::uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return std::nullopt;
  return std::prev(after)->second;
}

}  // namespace cukiln::cpu
