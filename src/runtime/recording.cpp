#include "runtime/recording.hpp"

#include <algorithm>
#include <tuple>

#include "runtime/variable_turns.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

void Recording::keep(std::shared_ptr<const void> owner) {
  const std::lock_guard lock(mutex_);
  owners_.insert(std::move(owner));
}

void Recording::use(Buffer& buffer, Order order) {
  const std::lock_guard lock(mutex_);
  Order& asked = buffers_[buffer.shared_from_this()];
  asked = std::max(asked, order);
}

void Recording::use(VariableTurns& turns) {
  const std::lock_guard lock(mutex_);
  turns_.insert(&turns);
}

void Recording::note_kernel(const std::string& name) {
  const std::lock_guard lock(mutex_);
  kernel_names_.insert(name);
}

std::string Recording::description() const {
  constexpr std::size_t most_names = 12;
  if (kernel_names_.empty()) return "a graph";
  std::vector<std::string> names(kernel_names_.begin(), kernel_names_.end());
  if (names.size() > most_names) {
    names.resize(most_names);
    names.push_back(format("and {} more", kernel_names_.size() - most_names));
  }
  return format("a graph ({})", join(names, ", "));
}

std::shared_ptr<Buffer> Recording::allocate(StreamState& stream, std::uint64_t bytes) {
  std::shared_ptr<Buffer> buffer;
  {
    const std::uint64_t slack = stream.device.checks_bounds ? 0 : bytes;
    const std::lock_guard lock(spares_->mutex);
    const auto spare = spares_->buffers.lower_bound(bytes);
    if (spare != spares_->buffers.end() && spare->first - bytes <= slack) {
      std::tie(bytes, buffer) = *spare;
      spares_->buffers.erase(spare);
    }
  }
  if (!buffer) buffer = std::make_shared<Buffer>(stream, bytes);
  use(*buffer, Order::ready);
  return {buffer.get(), [buffer, bytes, while_recording = std::weak_ptr(spares_)](Buffer*) mutable {
            const std::shared_ptr<Buffer> dropped = std::move(buffer);
            if (const std::shared_ptr<Spares> spares = while_recording.lock()) {
              const std::lock_guard lock(spares->mutex);
              spares->buffers.emplace(bytes, dropped);
            }
          }};
}

void Recording::finish() { spares_.reset(); }

void Recording::prepare_replay(StreamState& stream, bool is_chosen) const {
  for (const auto& [buffer, order] : buffers_) {
    if (order == Order::ready && buffer->was_last_used_on(stream)) continue;
    order == Order::ready&& is_chosen ? buffer->use_on(stream) : buffer->follow_on(stream);
  }
  for (VariableTurns* turns : turns_) {
    if (turns->are_required()) turns->take(stream, [] {});
  }
}

}  // namespace cukiln::detail
