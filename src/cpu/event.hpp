#pragma once

#include <chrono>
#include <memory>
#include <mutex>

#include "cpu/scheduler.hpp"

namespace cukiln::cpu {

/// Stands for its latest recording. Work that waits on an earlier one is not affected.
class Event {
 public:
  using Clock = std::chrono::steady_clock;

  struct Recording {
    Frontier frontier;                        ///< Empty if the event was never recorded.
    std::shared_ptr<Clock::time_point> time;  ///< Written when the frontier is reached.
  };

  explicit Event(bool is_timed) : is_timed_(is_timed) {}

  void record(Scheduler& scheduler, const std::shared_ptr<Stream>& stream) {
    const auto time = is_timed_ ? std::make_shared<Clock::time_point>() : nullptr;
    Mark mark = scheduler.submit(stream, WhenFull::squeeze_in, [time] {
      if (time) *time = Clock::now();
      return std::nullopt;
    });
    const std::lock_guard lock(mutex_);
    latest_ = {{{std::move(mark)}}, time};
  }

  Recording latest() const {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

 private:
  const bool is_timed_;
  mutable std::mutex mutex_;
  Recording latest_;
};

}  // namespace cukiln::cpu
