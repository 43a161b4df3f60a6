#include "compat/event.hpp"

#include "runtime/stream_state.hpp"
#include "runtime/waiter.hpp"

namespace cukiln::compat {

Event::Event(Device device, unsigned flags) : device_(device) {
  driver::Event handle = nullptr;
  Routine(device, "cuEventCreate")(&Table::event_create, &handle, flags);
  own(handle);
}

Event::Event(Device device, const driver::IpcHandle& exported) : device_(device) {
  driver::Event handle = nullptr;
  Routine(device, "cuIpcOpenEventHandle")(&Table::ipc_open_event, &handle, exported);
  own(handle);
}

void Event::own(driver::Event handle) {
  handle_.reset(handle, [state = &device_.state()](driver::Event event) {
    detail::clean_up(*state, [&] { driver::insist(state->api.event_destroy, event); });
  });
}

void Event::record(const Stream& stream) const {
  constexpr const char* routine = "cuEventRecord";
  stream.state()->refuse_if_recording("an event");
  require_same_driver(stream.device(), device_, routine);
  Routine(device_, routine)(&Table::event_record, handle_.get(), stream.state()->handle);
}

void Event::hold_back(const Stream& stream) const {
  constexpr const char* routine = "cuStreamWaitEvent";
  require_same_driver(stream.device(), device_, routine);
  Routine(stream.device(), routine)(&Table::stream_wait, stream.state()->handle, handle_.get(), 0U);
}

void Event::synchronize() const {
  constexpr const char* routine = "cuEventSynchronize";
  const Routine in_context(device_, routine);
  check(device_, routine, device_.state().waiter->for_event(handle_.get()));
}

bool Event::is_done() const {
  return Routine(device_, "cuEventQuery").is_ready(&Table::event_query, handle_.get());
}

float Event::milliseconds_until(const Event& end) const {
  constexpr const char* routine = "cuEventElapsedTime";
  require_same_driver(device_, end.device_, routine);
  float milliseconds = 0;
  Routine(device_, routine)(&Table::event_elapsed, &milliseconds, handle_.get(), end.handle_.get());
  return milliseconds;
}

driver::IpcHandle Event::ipc_handle() const {
  driver::IpcHandle exported{};
  Routine(device_, "cuIpcGetEventHandle")(&Table::ipc_export_event, &exported, handle_.get());
  return exported;
}

}  // namespace cukiln::compat
