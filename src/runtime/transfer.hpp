#pragma once

// Copies to and from a device, by the quickest way.

#include <cstddef>

#include "cukiln/array.hpp"
#include "runtime/stream_state.hpp"

namespace cukiln::detail {

// These two behave as the driver's do: ordinary host memory is the caller's again on return, and
// pinned memory once the stream is done. They need the device's context.
driver::Status upload(StreamState& stream, driver::Address to, const void* from, std::size_t bytes);
driver::Status download(StreamState& stream, void* to, driver::Address from, std::size_t bytes);

/// Fills a new array from one on another device. Both are contiguous, and not empty.
void copy_between_devices(const Array& to, const Array& from);

/// Whether the driver knows nothing of this host memory, and so cannot copy it in the background.
bool is_pageable(const DeviceState& device, const void* memory);

}  // namespace cukiln::detail
