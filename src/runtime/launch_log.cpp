#include "runtime/launch_log.hpp"

#include <algorithm>
#include <tuple>

#include "support/threads.hpp"

namespace cukiln::detail {

LaunchLog::Subject::Subject(LaunchLog& log, std::string name)
    : log_(log), name_(std::make_unique<const std::string>(std::move(name))) {}

LaunchLog::Subject::~Subject() { log_.inherit(std::move(name_)); }

// An orphan is never launched again, so once it has left the ring nothing leads to it.
void LaunchLog::inherit(std::unique_ptr<const std::string> name) {
  if (other_threads_are_gone()) {  // One of them may hold the lock.
    std::ignore = name.release();
    return;
  }
  const std::lock_guard lock(mutex_);
  orphans_.push_back(std::move(name));
  std::erase_if(orphans_, [&](const auto& orphan) {
    return std::ranges::none_of(ring_, [&](const auto& noted) { return noted == orphan.get(); });
  });
}

std::vector<std::string> LaunchLog::recent_names() const {
  std::vector<std::string> names;
  const std::lock_guard lock(mutex_);
  const unsigned newest = newest_;
  for (unsigned age = 0; age < length; ++age) {
    const std::string* name = ring_[(newest + length - age) % length];
    if (name != nullptr && std::ranges::count(names, *name) == 0) names.push_back(*name);
  }
  return names;
}

}  // namespace cukiln::detail
