#pragma once

// The devices that a PyCUDA program sees, and the one that its calls go to.

#include <optional>
#include <string>

#include "compat/routine.hpp"
#include "cukiln/stream.hpp"

namespace cukiln::compat {

/// Throws as `cuInit` does if there is no device to use.
CUKILN_API void initialize();

/// The GPUs, or the CPU device alone where that is the default.
CUKILN_API int device_count();
CUKILN_API Device device_at(int ordinal);
CUKILN_API Device device_at_pci_id(const std::string& id);

/// The `CUdevice`, for the calls that need no context.
CUKILN_API int handle_of(Device device);

/// `which` is a `CUdevice_attribute`.
CUKILN_API int device_attribute(Device device, int which);

/// The primary context, which this brings up.
CUKILN_API driver::Context context_of(Device device);

/// Makes a device current on this thread, for us and for every other library, and undoes that.
CUKILN_API void push_context(Device device);
CUKILN_API void pop_context(Device device);

/// This thread's device. One that has chosen none follows the latest push of any thread, as a
/// worker of a program that set its context up in the main thread would want.
CUKILN_API Device current_device();

/// The device whose context some library has made current on this thread.
CUKILN_API std::optional<Device> device_of_driver_context();

/// As `cuCtxSynchronize`.
CUKILN_API void synchronize(Device device);

/// As `cuStreamSynchronize`.
CUKILN_API void synchronize(const Stream& stream);

/// A stream with `cuStreamCreate`'s flags.
CUKILN_API Stream make_stream(Device device, unsigned flags);

/// What `stream=None` means: the legacy stream, unless the thread has chosen another.
CUKILN_API Stream default_stream(Device device);

}  // namespace cukiln::compat
