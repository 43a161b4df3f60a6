#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "driver/api.hpp"

namespace cukiln::detail {

/// Keeps a device's recordings apart from waits for the whole device. Such a wait would ruin every
/// graph that is being recorded, whichever thread it came from.
class OpenRecordings {
 public:
  /// Returns once the waits under way are over.
  void open();
  void close();

  /// Calls `wait` unless a recording is open, and keeps new ones from starting meanwhile.
  std::optional<driver::Status> unless_open(driver::Status (*wait)());

  /// Holds an object whose release waits for the device, until none is open.
  void postpone(std::shared_ptr<void> object);

  /// Gives false if one is still open after an `interruption_period`.
  bool wait_briefly_for_none();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int recordings_ = 0;
  int waits_ = 0;
  std::vector<std::shared_ptr<void>> postponed_;
};

}  // namespace cukiln::detail
