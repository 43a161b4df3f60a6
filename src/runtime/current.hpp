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

/// The device that CUKILN_DEVICE names, if it names one. Nothing is opened.
std::optional<Place> asked_place();

/// The stream for this thread's work on `device`.
StreamState& current_stream_on(DeviceState& device);

/// Throws LaunchError if this thread is recording a graph on another device than `wanted`.
void refuse_if_recording_elsewhere(const DeviceState& wanted);

/// As the stream's, if this thread is recording a graph.
void refuse_if_recording(const char* what);

}  // namespace cukiln::detail
