#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "cpu/executor/block.hpp"

namespace cukiln::cpu {

/// Hands out the blocks of a launch in order, so that one may wait for any before it.
///
/// A block that seems to wait for a later one is parked, and takes turns with the others that are.
/// The room for parked blocks grows only while none finishes, so most launches never have any.
class Grid {
 public:
  explicit Grid(Launch& launch);

  U64 block_count() const { return block_count_; }

  /// Runs blocks until none is left for this thread. Any number of threads may call it.
  void work();

  /// Ends the launch, unless another fault has. Safe from any thread.
  void stop(Fault fault);

  /// For when no thread works on the grid or can stop it.
  std::optional<Fault> take_fault() { return std::move(fault_); }

 private:
  /// Blocks that a worker has claimed and not yet started.
  struct Claim {
    U64 next = 0;
    U64 end = 0;
  };

  void run_blocks();

  // Each of these gives `block` something to run, or else false.
  bool start_next(std::unique_ptr<Block>& block, Claim& claim);
  bool follow_finished(std::unique_ptr<Block>& block, Claim& claim);
  bool follow_waiting(std::unique_ptr<Block>& block, Claim& claim);

  /// The first that is parked from the block `number` on, round the circle. Needs the lock.
  std::unique_ptr<Block> unpark(U64 number);

  /// Makes more room once the parked blocks have all had turns in vain. Needs the lock.
  void note_stall();

  Launch& launch_;
  const U64 block_count_;
  const U64 claim_size_;
  const U64 most_room_;
  std::optional<Fault> fault_;
  std::atomic<U64> next_ = 0;

  std::mutex mutex_;
  std::map<U64, std::unique_ptr<Block>> parked_;  ///< By number.
  std::atomic<bool> has_parked_ = false;
  U64 room_;
  U64 stalled_at_ = 0;  ///< The value of `next_` during the last `stalls_` parkings.
  U64 stalls_ = 0;
};

}  // namespace cukiln::cpu
