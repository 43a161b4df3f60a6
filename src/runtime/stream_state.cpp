#include "runtime/stream_state.hpp"

#include "cukiln/error.hpp"
#include "runtime/waiter.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

using driver::insist;
using driver::Status;

std::shared_ptr<StreamState> StreamState::make_default(DeviceState& device) {
  return std::shared_ptr<StreamState>(new StreamState(device, nullptr, Kind::legacy));
}

std::shared_ptr<StreamState> StreamState::make_borrowed(DeviceState& device,
                                                        std::uintptr_t handle) {
  return std::shared_ptr<StreamState>(
      new StreamState(device, reinterpret_cast<driver::Stream>(handle), Kind::borrowed));
}

std::shared_ptr<StreamState> StreamState::make_blocking(DeviceState& device) {
  return create(device, Kind::blocking);
}

std::shared_ptr<StreamState> StreamState::make_independent(DeviceState& device) {
  return create(device, Kind::independent);
}

std::shared_ptr<StreamState> StreamState::create(DeviceState& device, Kind kind) {
  driver::Stream handle = nullptr;
  const unsigned flags = kind == Kind::independent ? driver::stream_non_blocking : 0;
  device.check(device.api.stream_create(&handle, flags), "creating a stream");
  return std::shared_ptr<StreamState>(new StreamState(device, handle, kind));
}

StreamState::~StreamState() {
  clean_up(device, [&] {
    spare_blocks.release(*this);
    if (mark_ != nullptr) insist(device.api.event_destroy, mark_.load());
    if (kind_ == Kind::blocking || kind_ == Kind::independent) {
      insist(device.api.stream_destroy, handle);
    }
  });
}

void StreamState::refuse_to_record(const char* what) {
  fail<LaunchError>("a graph cannot record {}. Do that before or after the recording.", what);
}

Status StreamState::try_to_mark() {
  if (mark_ == nullptr) {
    driver::Event made = nullptr;
    const Status status = device.api.event_create(&made, driver::event_disable_timing);
    if (status != Status::success) return status;
    if (driver::Event none = nullptr; !mark_.compare_exchange_strong(none, made)) {
      insist(device.api.event_destroy, made);
    }
  }
  return device.api.event_record(mark_, handle);
}

void StreamState::mark() {
  const Status status = try_to_mark();
  // The work is already queued, and without the mark its memory could be released under it.
  if (is_borrowed() && (status == Status::out_of_memory || status == Status::unknown)) {
    device.check(device.api.stream_synchronize(handle), "waiting for a stream");
  }
  device.check(status, "recording an event");
}

driver::Event StreamState::latest_mark() {
  const ContextScope scope(device);  // The stream that waits may be another device's.
  if (!is_borrowed()) mark();
  return mark_;
}

void StreamState::wait_for(StreamState& other) {
  // A blocking stream follows the legacy one anyway, and an event there would wait for all the
  // others. The reverse is as needless, but it makes a fault in `other` this stream's as well.
  const bool follows = &device == &other.device && kind_ == Kind::blocking;
  if (this == &other || (follows && other.kind_ == Kind::legacy)) return;
  if (recording() != nullptr || other.recording() != nullptr) return;  // Nothing runs there yet.
  if (driver::Event event = other.latest_mark()) {
    device.check(device.api.stream_wait(handle, event, 0), "ordering two streams");
  }
}

void StreamState::finish() {
  refuse_if_recording("a wait for its stream");
  if (!is_borrowed()) {
    device.check(device.waiter->for_stream(handle), "waiting for a stream");
  } else if (mark_ != nullptr) {
    device.check(device.waiter->for_event(mark_), "waiting for a stream");
  }
}

void StreamState::drain() {
  refuse_if_recording("a wait for its stream");
  if (!is_borrowed()) {
    device.check(device.api.stream_synchronize(handle), "waiting for a stream");
  } else if (mark_ != nullptr) {
    device.check(device.api.event_synchronize(mark_), "waiting for a stream");
  }
}

}  // namespace cukiln::detail
