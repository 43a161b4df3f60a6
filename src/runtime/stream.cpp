#include "cukiln/stream.hpp"

#include "cukiln/error.hpp"
#include "runtime/stream_state.hpp"
#include "runtime/waiter.hpp"
#include "support/format.hpp"

namespace cukiln {

using detail::ContextScope;
using detail::DeviceState;

class detail::EventState {
 public:
  explicit EventState(DeviceState& device) : device(device) {
    const ContextScope scope(device);
    device.check(device.api.event_create(&handle, 0), "creating an event");
  }
  EventState(const EventState&) = delete;
  ~EventState() {
    clean_up(device, [&] { driver::insist(device.api.event_destroy, handle); });
  }

  DeviceState& device;
  driver::Event handle = nullptr;
  std::atomic<bool> recorded = false;
};

namespace {

bool is_ready(const DeviceState& device, driver::Status status) {
  if (status == driver::Status::not_ready) return false;
  device.check(status, "asking whether work is done");
  return true;
}

void require_same_device(const DeviceState& event, const DeviceState& other, const char* what,
                         const char* fix) {
  if (&event != &other) {
    fail<ArgumentError>("the event is on {}, but the {} is on {}. {}.", event.id, what, other.id,
                        fix);
  }
}

}  // namespace

Stream::Stream(Device device) {
  const ContextScope scope(device.state());
  state_ = detail::StreamState::make_blocking(device.state());
}

Stream Stream::borrow(std::uintptr_t handle, Device device) {
  return Stream(device.state().borrow_stream(handle));
}

Device Stream::device() const { return Device(state_->device); }

std::uintptr_t Stream::handle() const { return reinterpret_cast<std::uintptr_t>(state_->handle); }

bool Stream::is_done() const {
  state_->refuse_if_recording("asking whether its stream is done");
  DeviceState& device = state_->device;
  const ContextScope scope(device);
  return is_ready(device, device.api.stream_query(state_->handle));
}

void Stream::synchronize() const {
  state_->refuse_if_recording("a wait for its stream");
  DeviceState& device = state_->device;
  const ContextScope scope(device);
  device.check(device.waiter->for_stream(state_->handle), "waiting for a stream");
}

void Stream::wait(const Event& event) const {
  state_->refuse_if_recording("a wait for an event");
  DeviceState& device = state_->device;
  // One GPU can wait for another, but a driver knows nothing of the other's events.
  if (&device.api != &event.state_->device.api) {
    require_same_device(
        event.state_->device, device, "stream",
        "Only devices of one kind wait for each other, so call the event's synchronize() instead");
  }
  const ContextScope scope(device);
  device.check(device.api.stream_wait(state_->handle, event.state_->handle, 0),
               "making a stream wait");
}

Event::Event(Device device) : state_(std::make_shared<detail::EventState>(device.state())) {}

void Event::record(const Stream& stream) const {
  stream.state()->refuse_if_recording("an event");
  DeviceState& device = state_->device;
  require_same_device(device, stream.state()->device, "stream",
                      "Make the event while the stream's device is current");
  const ContextScope scope(device);
  device.check(device.api.event_record(state_->handle, stream.state()->handle),
               "recording an event");
  state_->recorded = true;
}

bool Event::is_done() const {
  DeviceState& device = state_->device;
  const ContextScope scope(device);
  return is_ready(device, device.api.event_query(state_->handle));
}

void Event::synchronize() const {
  DeviceState& device = state_->device;
  const ContextScope scope(device);
  device.check(device.waiter->for_event(state_->handle), "waiting for an event");
}

double Event::milliseconds_since(const Event& start) const {
  DeviceState& device = state_->device;
  require_same_device(device, start.state_->device, "start",
                      "Each device has its own clock, so record both events on one");
  if (!state_->recorded || !start.state_->recorded) {
    throw ArgumentError("both events must be recorded before the time between them is read");
  }
  start.synchronize();
  synchronize();
  const ContextScope scope(device);
  float milliseconds = 0;
  device.check(device.api.event_elapsed(&milliseconds, start.state_->handle, state_->handle),
               "timing two events");
  return milliseconds;
}

}  // namespace cukiln
