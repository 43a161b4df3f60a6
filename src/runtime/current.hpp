#pragma once

#include "runtime/stream_state.hpp"

namespace cukiln::detail {

/// What this thread has chosen. Either may be null.
struct Choice {
  DeviceState* device = nullptr;
  StreamState* stream = nullptr;
};

Choice thread_choice();

/// The device of threads that have chosen none.
DeviceState& default_device();

/// The stream for this thread's work on `device`.
StreamState& current_stream_on(DeviceState& device);

}  // namespace cukiln::detail
