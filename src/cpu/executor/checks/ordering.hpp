#pragma once

#include <memory>
#include <vector>

#include "cpu/executor/lanes.hpp"

namespace cukiln::cpu {

/// Which events of a block's threads happen before which, by vector clocks.
class Ordering {
 public:
  /// For each thread, the time up to which its events are known. Null knows nothing. Threads that
  /// synchronise together share one, so a warp's step costs one copy and not 32.
  using Clock = std::shared_ptr<const std::vector<U64>>;

  /// Some lanes of the warp that starts at thread `first`.
  struct Threads {
    U32 first;
    Mask lanes;
  };

  explicit Ordering(U32 threads) : known_(threads) {}

  U64 now() const { return now_; }

  /// Whether what `thread` did at `time` happens before what `observer` does now.
  bool precedes(U32 thread, U64 time, U32 observer) const {
    return time < common_past_ || thread == observer ||
           (known_[observer] && time <= (*known_[observer])[thread]);
  }

  /// Adds to `clock` all that the threads have done, or know of.
  void release(Threads threads, Clock& clock);
  void acquire(Threads threads, const Clock& clock);

  /// Puts everything so far before everything to come.
  void order_everything();

 private:
  std::vector<Clock> known_;
  U64 now_ = 1;
  U64 common_past_ = 1;
};

}  // namespace cukiln::cpu
