#include "runtime/open_recordings.hpp"

#include <chrono>

namespace cukiln::detail {

void OpenRecordings::open() {
  const std::lock_guard lock(mutex_);
  ++count_;
}

void OpenRecordings::close() {
  decltype(postponed_) dropped;  // After the lock, which their release takes.
  const std::lock_guard lock(mutex_);
  if (--count_ != 0) return;
  dropped.swap(postponed_);
  closed_.notify_all();
}

bool OpenRecordings::is_any_open() {
  const std::lock_guard lock(mutex_);
  return count_ != 0;
}

void OpenRecordings::postpone(std::shared_ptr<void> object) {
  const std::lock_guard lock(mutex_);
  if (count_ != 0) postponed_.push_back(std::move(object));
}

bool OpenRecordings::wait_for_none() {
  std::unique_lock lock(mutex_);
  return count_ == 0 ||
         closed_.wait_for(lock, std::chrono::seconds(30), [&] { return count_ == 0; });
}

}  // namespace cukiln::detail
