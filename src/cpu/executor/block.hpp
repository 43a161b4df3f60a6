#pragma once

#include <span>
#include <vector>

#include "cpu/executor/access.hpp"
#include "cpu/executor/launch.hpp"
#include "cpu/executor/reports/blind_reads.hpp"
#include "cpu/executor/shared_memory.hpp"
#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {

/// The allocations that a worker has used lately, so that it seldom has to ask for one.
class RegionCache {
 public:
  explicit RegionCache(const GlobalMemory& memory) : memory_(memory) {}

  /// The allocation that holds `address`, or null. The pointer lasts until the next call, and the
  /// allocation stays mapped until the next `clear`.
  const Region* find(U64 address);

  /// A long search would be slow.
  bool is_full() const { return regions_.size() > capacity; }
  void clear() { regions_.clear(); }

 private:
  static constexpr std::size_t capacity = 64;

  const GlobalMemory& memory_;
  std::vector<Region> regions_;
  Region heap_block_;  ///< The last one found, which is looked up anew every time.
};

/// The state of one resident thread block. A worker makes one and runs block after block in it.
class Block {
 public:
  static constexpr unsigned barrier_count = 16;

  explicit Block(const Launch& launch);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// Becomes the block at `index`.
  void start(const std::array<U32, 3>& index);

  /// Runs on. Gives true at the end, or if the launch is stopped, and false if the block seems to
  /// be waiting for another. It may then go on in any thread. Throws Trap.
  bool resume();

  const Launch& launch() const { return launch_; }
  const std::array<U32, 3>& index() const { return index_; }
  Warp& warp(unsigned index) { return warps_[index]; }

  // The rest is for handlers.

  SharedMemory& shared_memory() { return shared_memory_; }
  SharedChecker* checker() { return shared_memory_.checker(); }
  std::span<std::byte> parameters() { return parameters_; }
  RegionCache& regions() { return regions_; }
  BlindReads& blind_reads() { return blind_reads_; }

  /// Where an op's last access went, which is where its next is likely to go.
  Extent& extent(const Op& op) { return extents_[op.access_number]; }

  /// Drops what is remembered of allocations. To be called between accesses, never during one.
  void forget_regions();

  /// Counts a warp in at a barrier that needs `threads`, or all live threads if that is 0.
  void arrive(Warp& warp, unsigned barrier, U32 threads, bool waits, Votes votes);

 private:
  /// Barriers count whole warps (ISA, `bar`). The masks here have a bit for each warp.
  struct Barrier {
    U32 warps_needed = 0;
    U32 arrivals = 0;
    Mask arrived = 0;
    Mask waiting = 0;
    Votes votes;
  };

  bool take_turns();
  void look_for_late_write(Mask halted_warps);
  void release_if_complete(unsigned number);

  const Launch& launch_;
  SharedMemory shared_memory_;
  std::vector<std::byte> parameters_;
  RegionCache regions_;
  std::vector<Extent> extents_;
  BlindReads blind_reads_;
  std::array<U32, 3> index_{};
  std::vector<U32> block_values_;
  std::vector<Warp> warps_;
  Mask live_warps_ = 0;
  std::array<Barrier, barrier_count> barriers_;
  U32 barriers_in_use_ = 0;  ///< A bit for each at which some warp has arrived.
};

}  // namespace cukiln::cpu
