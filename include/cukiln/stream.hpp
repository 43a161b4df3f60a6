#pragma once

#include <cstdint>
#include <memory>

#include "cukiln/device.hpp"

namespace cukiln {

namespace detail {
class StreamState;
class EventState;
}  // namespace detail

class Event;

/// A queue of work that runs in order. Copies refer to the same stream.
class CUKILN_API Stream {
 public:
  /// A new stream. It overlaps with other streams, but not with the device's default one.
  explicit Stream(Device device = cukiln::device());
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_(std::move(state)) {}

  /// Another library's `CUstream` or `cudaStream_t`, which that library goes on owning.
  static Stream borrow(std::uintptr_t handle, Device device = cukiln::device());

  Device device() const;
  std::uintptr_t handle() const;
  bool is_done() const;
  void synchronize() const;

  /// Holds back the work queued after this call until `event` has happened.
  void wait(const Event& event) const;

  bool operator==(const Stream&) const = default;
  const std::shared_ptr<detail::StreamState>& state() const { return state_; }

 private:
  std::shared_ptr<detail::StreamState> state_;
};

/// This thread's current stream: at first, the current device's default one.
CUKILN_API Stream current_stream();

/// A point in a stream's work. Copies refer to the same event.
class CUKILN_API Event {
 public:
  explicit Event(Device device = cukiln::device());

  /// The event happens when the work now queued on `stream` is done.
  void record(const Stream& stream = current_stream()) const;
  bool is_done() const;
  void synchronize() const;

  /// Waits for both events and gives the time between them.
  double milliseconds_since(const Event& start) const;

 private:
  friend class Stream;
  std::shared_ptr<detail::EventState> state_;
};

/// Makes a device, or a stream and its device, current for this thread until the scope ends.
class CUKILN_API Use {
 public:
  [[nodiscard]] explicit Use(Device device);
  [[nodiscard]] explicit Use(const Stream& stream);
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use();

 private:
  const void* choice_;
};

}  // namespace cukiln
