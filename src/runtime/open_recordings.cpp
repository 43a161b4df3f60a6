#include "runtime/open_recordings.hpp"

#include "support/interruption.hpp"

namespace cukiln::detail {

void OpenRecordings::open() {
  std::unique_lock lock(mutex_);
  ++recordings_;
  changed_.wait(lock, [&] { return waits_ == 0; });
}

void OpenRecordings::close() {
  decltype(postponed_) dropped;  // After the lock, which their release takes.
  const std::lock_guard lock(mutex_);
  if (--recordings_ != 0) return;
  dropped.swap(postponed_);
  changed_.notify_all();
}

std::optional<driver::Status> OpenRecordings::unless_open(driver::Status (*wait)()) {
  std::unique_lock lock(mutex_);
  if (recordings_ != 0) return std::nullopt;
  ++waits_;
  lock.unlock();
  const driver::Status status = wait();
  lock.lock();
  if (--waits_ == 0) changed_.notify_all();
  return status;
}

void OpenRecordings::postpone(std::shared_ptr<void> object) {
  const std::lock_guard lock(mutex_);
  if (recordings_ != 0) postponed_.push_back(std::move(object));
}

bool OpenRecordings::wait_briefly_for_none() {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, interruption_period, [&] { return recordings_ == 0; });
}

}  // namespace cukiln::detail
