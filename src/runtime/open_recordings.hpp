#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

namespace cukiln::detail {

/// Counts the graphs that are being recorded on a device. A wait for the whole device would ruin
/// them all, whichever thread it came from.
class OpenRecordings {
 public:
  void open();
  void close();
  bool is_any_open();

  /// Holds an object whose release waits for the device, until none is open.
  void postpone(std::shared_ptr<void> object);

  /// Gives false if one stays open for long, as it would if its thread were waiting for this one.
  bool wait_for_none();

 private:
  std::mutex mutex_;
  std::condition_variable closed_;
  int count_ = 0;
  std::vector<std::shared_ptr<void>> postponed_;
};

}  // namespace cukiln::detail
