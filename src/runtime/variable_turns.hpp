#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/stream_state.hpp"

namespace cukiln::detail {

/// A template's instance is an image of its own, with its own copy of the module's variables. A
/// launch copies each in beforehand, and back afterwards if the kernel can write it.
struct MirroredVariable {
  driver::Address original;
  driver::Address copy;
  std::size_t bytes;
  bool is_written;
};

/// Copying a variable back would undo what another kernel did to it meanwhile. So once a module has
/// such an instance, its kernels run one at a time, whatever their threads and streams.
class VariableTurns {
 public:
  bool are_required() const { return required_.load(std::memory_order_acquire); }
  void require() { required_ = true; }

  /// Calls `enqueue` so that its work follows that of the last turn. Needs the device's context.
  template <class Enqueue>
  void take(StreamState& stream, Enqueue enqueue) {
    const std::lock_guard lock(mutex_);
    if (last_) stream.wait_for(*last_);
    last_ = stream.shared_from_this();
    enqueue();
    stream.mark_if_borrowed();
  }

 private:
  std::atomic<bool> required_ = false;
  std::mutex mutex_;
  std::shared_ptr<StreamState> last_;
};

}  // namespace cukiln::detail
