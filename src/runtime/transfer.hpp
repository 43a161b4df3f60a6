#pragma once

// Copies between the host and a device, by the quickest way. They behave as the driver's do:
// ordinary host memory is the caller's again on return, and pinned memory once the stream is done.
// Both need the device's context.

#include <cstddef>

#include "runtime/stream_state.hpp"

namespace cukiln::detail {

driver::Status upload(StreamState& stream, driver::Address to, const void* from, std::size_t bytes);
driver::Status download(StreamState& stream, void* to, driver::Address from, std::size_t bytes);

/// Whether the driver knows nothing of this host memory, and so cannot copy it in the background.
bool is_pageable(const DeviceState& device, const void* memory);

}  // namespace cukiln::detail
