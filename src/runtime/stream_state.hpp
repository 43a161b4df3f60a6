#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/block_cache.hpp"
#include "runtime/device_state.hpp"

namespace cukiln::detail {

class Recording;

/// A stream, and the means to order others after it. Calls need the device's context.
///
/// A borrowed stream may be destroyed by its owner at any time after a call that was given it. So
/// its mark is set as soon as work is queued, and later waits use the mark and never the handle.
class StreamState : public std::enable_shared_from_this<StreamState> {
 public:
  static std::shared_ptr<StreamState> make_default(DeviceState& device);
  static std::shared_ptr<StreamState> make_borrowed(DeviceState& device, std::uintptr_t handle);
  static std::shared_ptr<StreamState> make_blocking(DeviceState& device);
  static std::shared_ptr<StreamState> make_independent(DeviceState& device);
  ~StreamState();

  DeviceState& device;
  const driver::Stream handle;  // NOLINT(misc-misplaced-const)
  BlockCache spare_blocks;

  bool is_borrowed() const { return kind_ == Kind::borrowed; }

  /// Null unless the stream is recording a graph, in place of running its work.
  Recording* recording() const { return recording_.load(std::memory_order_relaxed); }
  void record_into(Recording* recording) { recording_ = recording; }

  /// Throws LaunchError. `what` completes "a graph cannot record ...".
  void refuse_if_recording(const char* what) const {
    if (recording() != nullptr) [[unlikely]] {
      refuse_to_record(what);
    }
  }

  /// To be called after queueing work on our memory, and before waiting for a stream that another
  /// library has just named.
  void mark_if_borrowed() {
    if (is_borrowed()) [[unlikely]] {
      mark();
    }
  }

  /// Holds this stream's later work back until `other`'s work so far is done.
  void wait_for(StreamState& other);

  /// Blocks this thread until the work so far is done.
  void finish();

  /// The same, where memory is about to go that the work may use. Nothing cuts it short on a GPU.
  void drain();

 private:
  enum class Kind { legacy, blocking, independent, borrowed };

  StreamState(DeviceState& device, driver::Stream handle, Kind kind)
      : device(device), handle(handle), kind_(kind) {}
  static std::shared_ptr<StreamState> create(DeviceState& device, Kind kind);
  [[noreturn]] static void refuse_to_record(const char* what);
  void mark();
  driver::Status try_to_mark();
  driver::Event latest_mark();

  Kind kind_;
  std::atomic<Recording*> recording_ = nullptr;
  std::atomic<driver::Event> mark_ = nullptr;
};

}  // namespace cukiln::detail
