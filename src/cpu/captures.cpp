#include "cpu/captures.hpp"

#include "cpu/refusal.hpp"

namespace cukiln::cpu {

void Captures::begin(driver::Stream stream) {
  const std::lock_guard lock(mutex_);
  require(open_.try_emplace(stream).second, Status::illegal_state);
}

Graph Captures::end(driver::Stream stream) {
  const std::lock_guard lock(mutex_);
  auto capture = open_.extract(stream);
  require(!capture.empty(), Status::illegal_state);
  require(!capture.mapped().is_spoiled, Status::capture_invalidated);
  return std::move(capture.mapped().steps);
}

driver::CaptureStatus Captures::status(driver::Stream stream) {
  using enum driver::CaptureStatus;
  const std::lock_guard lock(mutex_);
  const auto found = open_.find(stream);
  return found == open_.end() ? none : found->second.is_spoiled ? invalidated : active;
}

bool Captures::take(driver::Stream stream, Step& step) {
  const std::lock_guard lock(mutex_);
  const auto found = open_.find(stream);
  if (found == open_.end()) return false;
  require(!found->second.is_spoiled, Status::capture_invalidated);
  found->second.steps.push_back(std::move(step));
  return true;
}

void Captures::require_none(driver::Stream stream) {
  const std::lock_guard lock(mutex_);
  const auto found = open_.find(stream);
  if (found == open_.end()) return;
  found->second.is_spoiled = true;
  throw Refusal(Status::capture_unsupported);
}

void Captures::require_none() {
  const std::lock_guard lock(mutex_);
  for (auto& [stream, capture] : open_) capture.is_spoiled = true;
  require(open_.empty(), Status::capture_unsupported);
}

}  // namespace cukiln::cpu
