#include "runtime/stream_state.hpp"

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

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
    if (mark_ != nullptr) device.api.event_destroy(mark_);
    if (kind_ == Kind::blocking || kind_ == Kind::independent) device.api.stream_destroy(handle);
  });
}

void StreamState::refuse_to_record(const char* what) {
  fail<LaunchError>("a graph cannot record {}. Do that before or after the recording.", what);
}

void StreamState::mark() {
  std::call_once(mark_created_, [&] {
    device.check(device.api.event_create(&mark_, driver::event_disable_timing),
                 "creating an event");
  });
  device.check(device.api.event_record(mark_, handle), "recording an event");
}

driver::Event StreamState::latest_mark() {
  if (!is_borrowed()) mark();
  return mark_;
}

void StreamState::wait_for(StreamState& other) {
  // A blocking stream follows the legacy one anyway, and an event there would wait for all the
  // others. The reverse is as needless, but it makes a fault in `other` this stream's as well.
  if (this == &other || (kind_ == Kind::blocking && other.kind_ == Kind::legacy)) return;
  if (recording() != nullptr || other.recording() != nullptr) return;  // Nothing runs there yet.
  if (driver::Event event = other.latest_mark()) {
    device.check(device.api.stream_wait(handle, event, 0), "ordering two streams");
  }
}

void StreamState::finish() {
  refuse_if_recording("a wait for its stream");
  if (!is_borrowed()) {
    device.check(device.api.stream_synchronize(handle), "waiting for a stream");
  } else if (mark_ != nullptr) {
    device.check(device.api.event_synchronize(mark_), "waiting for a stream");
  }
}

}  // namespace cukiln::detail
