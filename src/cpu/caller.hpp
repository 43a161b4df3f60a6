#pragma once

// What the driver keeps for each thread that calls it. All of it works in exit handlers and in
// destructors of thread-local objects, as NVIDIA's does.

#include <memory>

#include "cpu/device.hpp"

namespace cukiln::cpu::caller {

/// The device of the current context. One gives null, and the other refuses, if there is none.
Device* device_if_any();
Device& device();

void push(Device& device);
void pop();

/// The stream that a handle means to this thread, in the current context. Refuses one that is
/// capturing.
std::shared_ptr<Stream> stream(driver::Stream handle);

/// Runs the step on that stream, or adds it to the stream's capture.
void queue(driver::Stream handle, Step step);

const char* detail();
void set_detail(const char* text) noexcept;

}  // namespace cukiln::cpu::caller
