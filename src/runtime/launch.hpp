#pragma once

// Launching arguments that are already packed. These calls need the device's context.

#include "runtime/loaded_kernel.hpp"
#include "runtime/stream_state.hpp"

namespace cukiln::detail {

inline driver::Status noted(const LoadedKernel& kernel, const StreamState& stream,
                            driver::Status launched) {
  if (launched == driver::Status::success && stream.recording() == nullptr) [[likely]]
    kernel.in_log.note_launch();
  return launched;
}

/// The driver's call alone, with no check.
inline driver::Status launch_plainly(const LoadedKernel& kernel, const LaunchConfig& config,
                                     StreamState& stream, ParameterBlock& block) {
  std::size_t size = kernel.plan.size();
  std::array<void*, 5> extra{reinterpret_cast<void*>(driver::launch_buffer_pointer),
                             block.bytes.data(),
                             reinterpret_cast<void*>(driver::launch_buffer_size), &size, nullptr};
  return noted(
      kernel, stream,
      kernel.device.api.launch(kernel.function, config.grid.x, config.grid.y, config.grid.z,
                               config.block.x, config.block.y, config.block.z, config.shared_bytes,
                               stream.handle, nullptr, size != 0 ? extra.data() : nullptr));
}

/// Queues a kernel whose caller has filled in the block and ordered the stream with the arrays.
void launch_packed(const LoadedKernel& kernel, const LaunchConfig& config, StreamState& stream,
                   ParameterBlock& block);

}  // namespace cukiln::detail
