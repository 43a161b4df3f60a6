#include "runtime/transfer.hpp"

#include "driver/pipeline.hpp"
#include "runtime/array.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/waiter.hpp"
#include "support/profiler_range.hpp"

namespace cukiln::detail {
namespace {

using driver::Address;
using driver::Pipeline;
using driver::Status;

// With less of either, the driver's own staging is as quick.
constexpr std::size_t least_pipelined_bytes = 8 << 20;
constexpr unsigned least_processors = 4;

/// The driver refuses such a copy whole, where the pipeline would write all but its end.
bool runs_past_allocation(const DeviceState& device, Address start, std::size_t bytes) {
  Address base = 0;
  std::size_t size = 0;
  return device.api.address_range(&base, &size, start) == Status::success &&
         bytes > base + size - start;
}

/// Null if the copy is better left to the driver.
Pipeline* pipeline_for(const DeviceState& device, const void* host, Address on_device,
                       std::size_t bytes) {
  if (bytes < least_pipelined_bytes || device.shares_host_memory ||
      usable_processors() < least_processors || !is_pageable(device, host) ||
      runs_past_allocation(device, on_device, bytes)) {
    return nullptr;
  }
  // Only one driver has devices behind a bus.
  static auto* const pipeline = new Pipeline(device.api, usable_processors());
  return pipeline;
}

/// The current stream of the array's device, once it follows all the work on the array.
StreamState& stream_after(const Array& array) {
  Buffer& buffer = *array.view().buffer;
  const ContextScope scope(buffer.device());
  StreamState& stream = current_stream_on(buffer.device());
  buffer.use_after_all_on(stream);
  stream.mark_if_borrowed();
  return stream;
}

// The copy is on the source's stream, and the target's waits for it. So each buffer is released
// behind a stream of its own device, and need not know of the other.
void copy_between_peers(const Array& to, const Array& from) {
  StreamState& receiver = stream_after(to);
  StreamState& sender = stream_after(from);
  DeviceState& source = sender.device;
  const ContextScope sending(source);
  sender.wait_for(receiver);  // A pool's memory is ours only in the order of its stream.
  source.check(
      source.api.copy_peer(to.view().address, receiver.device.context(), from.view().address,
                           source.context(), to.nbytes(), sender.handle),
      "copying an array to another device");
  try {
    sender.mark_if_borrowed();
    const ContextScope receiving(receiver.device);
    receiver.wait_for(sender);
    receiver.mark_if_borrowed();
  } catch (const Error&) {
    source.api.stream_synchronize(sender.handle);  // The target is about to be released.
    throw;
  }
}

/// Where the host finds an array of a CPU device, once nothing else uses it.
void* settled_on_host(const Array& array) {
  StreamState& stream = stream_after(array);
  const ContextScope scope(stream.device);
  stream.finish();
  return host_address(array);
}

}  // namespace

void copy_between_devices(const Array& to, const Array& from) {
  const ProfilerRange range("copy from {} to {}: {} bytes", from.device().state().id,
                            to.device().state().id, to.nbytes());
  // A driver knows neither the other's memory nor its events.
  if (&to.device().state().api == &from.device().state().api) {
    copy_between_peers(to, from);
  } else if (to.device().is_gpu()) {
    upload_bytes(to, settled_on_host(from), Wait::yes);
  } else {
    download_bytes(from, settled_on_host(to), Wait::yes);
  }
}

bool is_pageable(const DeviceState& device, const void* memory) {
  // The call for one attribute would fail here, which compute-sanitizer reports as an error.
  auto which = driver::PointerAttribute::memory_type;
  int type = 0;
  void* value = &type;
  driver::insist(device.api.pointer_attributes, 1U, &which, &value,
                 reinterpret_cast<Address>(memory));
  return type == 0;
}

Status upload(StreamState& stream, Address to, const void* from, std::size_t bytes) {
  const ProfilerRange range("upload to {}: {} bytes", stream.device.id, bytes);
  DeviceState& device = stream.device;
  if (bytes > Waiter::landing_bytes && device.waiter->polls() && is_pageable(device, from)) {
    const Status status = device.waiter->before_blocking_on(stream.handle);
    if (status != Status::success) return status;
  }
  if (Pipeline* pipeline = pipeline_for(device, from, to, bytes)) {
    if (const auto status = pipeline->upload({device.context(), stream.handle}, to, from, bytes)) {
      return *status;
    }
  }
  return device.api.upload(to, from, bytes, stream.handle);
}

Status download(StreamState& stream, void* to, Address from, std::size_t bytes) {
  const ProfilerRange range("download from {}: {} bytes", stream.device.id, bytes);
  DeviceState& device = stream.device;
  if (Pipeline* pipeline = pipeline_for(device, to, from, bytes)) {
    const Status waited = device.waiter->before_blocking_on(stream.handle);
    if (waited != Status::success) return waited;
    if (const auto status =
            pipeline->download({device.context(), stream.handle}, to, from, bytes)) {
      return *status;
    }
  }
  if (device.waiter->polls() && is_pageable(device, to)) {
    return device.waiter->download(to, from, bytes, stream.handle);
  }
  return device.api.download(to, from, bytes, stream.handle);
}

}  // namespace cukiln::detail
