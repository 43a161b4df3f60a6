#include "runtime/recording.hpp"

#include "runtime/variable_turns.hpp"

namespace cukiln::detail {

void Recording::keep(std::shared_ptr<const void> owner) {
  const std::lock_guard lock(mutex_);
  owners_.insert(std::move(owner));
}

void Recording::use(Buffer& buffer) {
  const std::lock_guard lock(mutex_);
  buffers_.insert(buffer.shared_from_this());
}

void Recording::use(VariableTurns& turns) {
  const std::lock_guard lock(mutex_);
  turns_.insert(&turns);
}

std::shared_ptr<Buffer> Recording::allocate(StreamState& stream, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  for (auto [same, end] = allocated_.equal_range(bytes); same != end; ++same) {
    if (same->second.use_count() == 1) return same->second.lock();
  }
  auto buffer = std::make_shared<Buffer>(stream, bytes);
  buffers_.insert(buffer);
  allocated_.emplace(bytes, buffer);
  return buffer;
}

void Recording::prepare_replay(StreamState& stream, bool is_chosen) const {
  for (const std::shared_ptr<Buffer>& buffer : buffers_) {
    if (buffer->was_last_used_on(stream)) continue;
    is_chosen ? buffer->use_on(stream) : buffer->follow_on(stream);
  }
  for (VariableTurns* turns : turns_) {
    if (turns->are_required()) turns->take(stream, [] {});
  }
}

}  // namespace cukiln::detail
