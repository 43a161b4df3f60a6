#include "compat/contexts.hpp"

#include <atomic>

#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/waiter.hpp"

namespace cukiln::compat {
namespace {

using detail::DeviceState;

std::atomic<DeviceState*> latest_pushed = nullptr;

Device first_device(const char* routine, Status if_none) {
  try {
    if (in_forked_child()) detail::refuse_use_after_fork();
    return Device(detail::default_device());
  } catch (const SetupError& error) {
    throw Failure(routine, in_forked_child() ? Status::not_initialized : if_none, error.what());
  }
}

/// Any device of the driver in use. After a failed `cuInit`, every call says that it is missing.
Device any_device(const char* routine) { return first_device(routine, Status::not_initialized); }

Device device_with_handle(Device any, int handle) {
  if (!any.is_gpu()) return detail::device_at(detail::on_cpu_device(handle));
  int ordinal = 0;
  while (handle_of(device_at(ordinal)) != handle) ++ordinal;
  return device_at(ordinal);
}

}  // namespace

void initialize() { first_device("cuInit", Status::no_device); }

int device_count() {
  constexpr const char* routine = "cuDeviceGetCount";
  const Device any = any_device(routine);
  // A program that spreads its work over all devices gains nothing from more that share processors.
  if (!any.is_gpu()) return 1;
  int count = 0;
  check(any, routine, any.state().api.device_count(&count));
  return count;
}

Device device_at(int ordinal) {
  constexpr const char* routine = "cuDeviceGet";
  const Device any = any_device(routine);
  int handle = 0;
  check(any, routine, any.state().api.device_get(&handle, ordinal));
  if (ordinal >= device_count()) check(any, routine, Status::invalid_device);
  return any.is_gpu() ? device(detail::place_name(ordinal)) : any;
}

Device device_at_pci_id(const std::string& id) {
  constexpr const char* routine = "cuDeviceGetByPCIBusId";
  const Device any = any_device(routine);
  int handle = 0;
  check(any, routine, any.state().api.device_by_pci_id(&handle, id.c_str()));
  if (!any.is_gpu() && handle != handle_of(any)) check(any, routine, Status::invalid_device);
  return device_with_handle(any, handle);
}

int handle_of(Device device) {
  int handle = 0;
  const DeviceState& state = device.state();
  check(device, "cuDeviceGet", state.api.device_get(&handle, detail::ordinal_of(state.place)));
  return handle;
}

driver::Context context_of(Device device) {
  // On a bare thread this also leaves the first device's context underneath, where a library that
  // starts between a push and its pop expects to find it afterwards.
  const Routine retain(device, "cuDevicePrimaryCtxRetain");
  return device.state().context();
}

int device_attribute(Device device, int which) {
  int value = 0;
  check(device, "cuDeviceGetAttribute",
        device.state().api.device_attribute(&value, driver::DeviceAttribute{which},
                                            handle_of(device)));
  return value;
}

void push_context(Device device) {
  check(device, "cuCtxPushCurrent", device.state().api.context_push(context_of(device)));
  detail::enter(device);
  latest_pushed = &device.state();
}

void pop_context(Device device) {
  detail::leave(&device.state());
  // This fails if another library has emptied the driver's stack, which leaves nothing to undo.
  driver::Context popped = nullptr;
  if (!detail::resources_are_abandoned()) driver::insist(device.state().api.context_pop, &popped);
}

Device current_device() {
  if (DeviceState* chosen = detail::thread_choice().device) return Device(*chosen);
  if (DeviceState* pushed = latest_pushed.load()) return Device(*pushed);
  return first_device("cuInit", Status::no_device);
}

std::optional<Device> device_of_driver_context() {
  const Device any = any_device("cuCtxAttach");
  int handle = 0;
  if (any.state().api.context_device(&handle) != Status::success) return std::nullopt;
  return device_with_handle(any, handle);
}

void synchronize(Device device) {
  constexpr const char* routine = "cuCtxSynchronize";
  const Routine in_context(device, routine);
  check(device, routine, device.state().synchronize());
}

void synchronize(const Stream& stream) {
  constexpr const char* routine = "cuStreamSynchronize";
  const Device device = stream.device();
  const Routine in_context(device, routine);
  check(device, routine, device.state().waiter->for_stream(stream.state()->handle));
}

Stream make_stream(Device device, unsigned flags) {
  constexpr const char* routine = "cuStreamCreate";
  if ((flags & ~driver::stream_non_blocking) != 0) {
    throw Failure(routine, Status::invalid_value, "the only flag is 1, for a non-blocking stream");
  }
  const Routine scope(device, routine);
  return Stream(flags != 0 ? detail::StreamState::make_independent(device.state())
                           : detail::StreamState::make_blocking(device.state()));
}

Stream default_stream(Device device) {
  return Stream(detail::current_stream_on(device.state()).shared_from_this());
}

}  // namespace cukiln::compat
