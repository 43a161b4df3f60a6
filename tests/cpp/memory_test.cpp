// The CPU device's memory, below the driver table.

#include "cpu/memory.hpp"

#include <gtest/gtest.h>

#include "cpu/executor/shadow.hpp"
#include "cpu/refusal.hpp"

namespace cukiln::cpu {
namespace {

constexpr std::uint64_t capacity = std::uint64_t{1} << 30;

TEST(Memory, RemembersFreedAllocationsForALongButBoundedTime) {
  Memory memory(capacity);
  const std::uint64_t first = memory.allocate(7, MemoryKind::device).address;
  memory.release(first);
  const auto is_remembered = [&] { return memory.nearest(first).value_or(Landmark{}).size == 7; };
  EXPECT_TRUE(memory.nearest(first + 1000).value().is_freed);
  int later = 0;
  for (; later < 10'000 && is_remembered(); ++later) {
    memory.release(memory.allocate(1, MemoryKind::device).address);
  }
  EXPECT_GT(later, 1000);
  EXPECT_FALSE(is_remembered());
}

TEST(Memory, ACopyCarriesWhatIsWrittenAndWhatIsNot) {
  Memory memory(capacity, true);
  const Region from = memory.allocate(8, MemoryKind::device);
  const Region to = memory.allocate(8, MemoryKind::device);
  from.shadow->mark(from.address, 4);
  to.shadow->mark(to.address, 8);
  to.shadow->copy(to.address + 2, from.shadow, from.address + 3, 4);
  EXPECT_TRUE(to.shadow->any_written(to.address + 2, 1));
  EXPECT_FALSE(to.shadow->any_written(to.address + 3, 3));
  EXPECT_TRUE(to.shadow->any_written(to.address + 6, 1));
}

TEST(Memory, ScatteredSmallBlocksLeaveTheHeapRoomForALargeOne) {
  Memory memory(1 << 30);
  for (int i = 0; i < 250'000; ++i) {
    const std::uint64_t block = memory.heap_allocate(16);
    if (i % 250 != 0) memory.heap_release(block);
  }
  EXPECT_NE(memory.heap_allocate(1 << 20), 0U);
}

TEST(Memory, TheHeapCanBeSizedUntilItsFirstUse) {
  constexpr std::uint64_t mebibyte = 1 << 20;
  Memory memory(capacity);
  EXPECT_THROW(memory.set_heap_capacity(2 * capacity), Refusal);
  memory.set_heap_capacity(12 * mebibyte);
  EXPECT_NE(memory.heap_allocate(11 * mebibyte), 0U);
  EXPECT_EQ(memory.heap_allocate(2 * mebibyte), 0U);
  EXPECT_THROW(memory.set_heap_capacity(16 * mebibyte), Refusal);
  EXPECT_EQ(memory.heap_capacity(), 12 * mebibyte);
}

TEST(Memory, TheHeapHoldsManySmallBlocksThatTheHostCannotCopy) {
  Memory memory(capacity);
  std::vector<std::uint64_t> blocks;
  while (const std::uint64_t block = memory.heap_allocate(1)) blocks.push_back(block);
  EXPECT_GT(blocks.size(), 100'000);
  EXPECT_THROW(memory.holding(blocks[0], 1), Refusal);
  EXPECT_TRUE(memory.heap_release(blocks[0]));
  EXPECT_GT(memory.heap_allocate(1), blocks.back());
}

}  // namespace
}  // namespace cukiln::cpu
