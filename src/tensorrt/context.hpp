#pragma once

// TensorRT names no device: it works in the thread's CUDA context.

#include <functional>
#include <span>

#include "cukiln/array.hpp"
#include "cukiln/stream.hpp"

namespace cukiln::tensorrt {

/// With no context, it is cukiln's current device.
Device device_of_current_context();

/// If it is our own current stream, a graph that it is recording gets the work.
Stream stream_of(std::uintptr_t handle, Device device);

/// Calls `work` in the context of the stream's device, with the stream held back until our queued
/// work on `arrays` is done.
CUKILN_API void hand_over(const Stream& stream, std::span<const Array> arrays,
                          const std::function<void()>& work);

}  // namespace cukiln::tensorrt
