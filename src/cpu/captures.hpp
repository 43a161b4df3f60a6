#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/scheduler.hpp"
#include "driver/api.hpp"

namespace cukiln::cpu {

/// Queues one launch, copy or fill that has been checked already.
using Step = std::function<void(const std::shared_ptr<Stream>&)>;

using Graph = std::vector<Step>;

/// A graph that can be launched. Its launches run one after the other, whatever their streams.
struct Executable {
  Graph steps;
  std::mutex mutex;
  Frontier last_launch;
};

/// The streams of a device that are capturing their work. Safe to share by threads.
class Captures {
 public:
  void begin(driver::Stream stream);

  /// Refuses a capture that has been spoiled, and ends it all the same.
  Graph end(driver::Stream stream);

  driver::CaptureStatus status(driver::Stream stream);

  /// Gives false, and leaves the step alone, if the stream is not capturing.
  bool take(driver::Stream stream, Step& step);

  /// For the calls that cannot be captured: each spoils the captures that it touches, and is
  /// refused if there are any.
  void require_none(driver::Stream stream);
  void require_none();

 private:
  struct Capture {
    Graph steps;
    bool is_spoiled = false;
  };

  std::mutex mutex_;
  std::map<driver::Stream, Capture> open_;
};

}  // namespace cukiln::cpu
