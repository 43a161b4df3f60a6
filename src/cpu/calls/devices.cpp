#include <algorithm>

#include "cpu/calls/calls.hpp"

namespace cukiln::cpu {
namespace {

Device& owner_of(driver::Context context) {
  const auto found = std::ranges::find(devices(), context, &Device::context);
  require(found != devices().end(), Status::invalid_context);
  return **found;
}

void device_count(int* count) { pointee(count) = devices().size(); }

void device_get(int* device, int ordinal) { pointee(device) = device_at(ordinal).ordinal; }

void device_name(char* name, int capacity, int device) {
  require(name != nullptr && capacity > 0);
  const std::size_t length = device_at(device).name.copy(name, capacity - 1);
  name[length] = '\0';
}

void device_memory(std::size_t* bytes, int device) {
  pointee(bytes) = device_at(device).memory.capacity();
}

void device_attribute(int* value, driver::DeviceAttribute which, int device) {
  pointee(value) = device_at(device).attribute(which);
}

void context_retain_primary(driver::Context* context, int device) {
  pointee(context) = device_at(device).context;
}

void context_current(driver::Context* context) {
  const Device* device = caller::device_if_any();
  pointee(context) = device != nullptr ? device->context : nullptr;
}

// Replaces the top of the stack, or removes it if given null.
void context_set(driver::Context context) {
  Device* device = context != nullptr ? &owner_of(context) : nullptr;
  caller::pop();
  if (device != nullptr) caller::push(*device);
}

void context_push(driver::Context context) { caller::push(owner_of(context)); }

void context_pop(driver::Context* context) {
  const Device& device = caller::device();
  if (context != nullptr) *context = device.context;
  caller::pop();
}

void context_synchronize() {
  Scheduler& scheduler = caller::device().scheduler;
  scheduler.synchronize(scheduler.frontier());
}

}  // namespace

void add_device_calls(driver::Table& table) {
  table.device_count = entry<device_count>;
  table.device_get = entry<device_get>;
  table.device_name = entry<device_name>;
  table.device_memory = entry<device_memory>;
  table.device_attribute = entry<device_attribute>;
  table.context_retain_primary = entry<context_retain_primary>;
  table.context_current = entry<context_current>;
  table.context_set = entry<context_set>;
  table.context_push = entry<context_push>;
  table.context_pop = entry<context_pop>;
  table.context_synchronize = entry<context_synchronize>;
}

}  // namespace cukiln::cpu
