#include "runtime/transfer.hpp"

#include "driver/pipeline.hpp"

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

}  // namespace

bool is_pageable(const DeviceState& device, const void* memory) {
  // The call for one attribute would fail here, which compute-sanitizer reports as an error.
  auto which = driver::PointerAttribute::memory_type;
  int type = 0;
  void* value = &type;
  device.api.pointer_attributes(1, &which, &value, reinterpret_cast<Address>(memory));
  return type == 0;
}

Status upload(StreamState& stream, Address to, const void* from, std::size_t bytes) {
  DeviceState& device = stream.device;
  if (Pipeline* pipeline = pipeline_for(device, from, to, bytes)) {
    if (const auto status = pipeline->upload({device.context(), stream.handle}, to, from, bytes)) {
      return *status;
    }
  }
  return device.api.upload(to, from, bytes, stream.handle);
}

Status download(StreamState& stream, void* to, Address from, std::size_t bytes) {
  DeviceState& device = stream.device;
  if (Pipeline* pipeline = pipeline_for(device, to, from, bytes)) {
    if (const auto status =
            pipeline->download({device.context(), stream.handle}, to, from, bytes)) {
      return *status;
    }
  }
  return device.api.download(to, from, bytes, stream.handle);
}

}  // namespace cukiln::detail
