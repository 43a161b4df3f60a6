#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "cpu/executor/access.hpp"
#include "cpu/executor/program.hpp"
#include "cpu/executor/shared_memory.hpp"
#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {

/// What the workers of one launch share.
struct Launch {
  const Program& program;
  const GlobalMemory& memory;
  const LaunchShape& shape;
  std::span<const std::byte> parameters;
  std::atomic<bool> stopped = false;
};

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
};

/// The state of one resident thread block. A worker makes one and runs block after block in it.
class Block {
 public:
  static constexpr unsigned barrier_count = 16;

  explicit Block(const Launch& launch);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// Runs the block at `index` to its end, or until the launch is stopped. Throws Trap.
  void run(const std::array<U32, 3>& index);

  // The rest is for handlers.

  SharedMemory& shared_memory() { return shared_memory_; }
  SharedChecker* checker() { return shared_memory_.checker(); }
  std::span<std::byte> parameters() { return parameters_; }
  RegionCache& regions() { return regions_; }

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

  void release_if_complete(unsigned number);

  const Launch& launch_;
  SharedMemory shared_memory_;
  std::vector<std::byte> parameters_;
  RegionCache regions_;
  std::vector<Extent> extents_;
  std::vector<U32> block_values_;
  std::vector<Warp> warps_;
  Mask live_warps_ = 0;
  std::array<Barrier, barrier_count> barriers_;
  U32 barriers_in_use_ = 0;  ///< A bit for each at which some warp has arrived.
};

}  // namespace cukiln::cpu
