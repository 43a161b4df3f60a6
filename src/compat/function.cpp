#include "compat/function.hpp"

#include <algorithm>

#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/launch.hpp"
#include "runtime/module_state.hpp"

namespace cukiln::compat {
namespace {

const detail::LoadedKernel& find_kernel(const Module& module, std::string_view name,
                                        detail::DeviceState& device) {
  constexpr const char* routine = "cuModuleGetFunction";
  try {
    return module.state().kernel(name, device).on(device);
  } catch (const ArgumentError& error) {
    throw Failure(routine, Status::not_found, error.what());
  } catch (const CompileError& error) {
    throw Failure(routine, Status::not_supported, error.what());
  }
}

/// Whether narrowing the extents to the driver's 32 bits keeps them as they are.
bool fits_the_driver(const LaunchConfig& config) {
  const auto all = [](Dim3 extents) { return extents.x | extents.y | extents.z; };
  return (all(config.grid) | all(config.block) | config.shared_bytes) >> 32 == 0;
}

bool is_block_allowed(const detail::LoadedKernel& kernel, Dim3 block) {
  try {
    return kernel.admit({.grid = 1, .block = block});
  } catch (const LaunchError&) {
    return false;
  }
}

}  // namespace

Function::Function(const Module& module, std::string_view name, Device device)
    : module_(module), loaded_(find_kernel(module, name, device.state())), packer_(loaded_) {}

void Function::pack(Arguments arguments, std::span<const std::size_t> offsets, const Warn& warn,
                    detail::ParameterBlock& block) {
  packer_.pack(arguments, offsets, warn, block);
}

void Function::launch(const LaunchConfig& config, const Stream* stream, Arguments arguments,
                      detail::ParameterBlock& block) const {
  detail::DeviceState& on = loaded_.device;
  const detail::ContextScope scope(on);
  detail::StreamState& queue = stream != nullptr ? *stream->state() : detail::current_stream_on(on);
  if (stream != nullptr) require_same_driver(device(), stream->device(), "cuLaunchKernel");
  queue.refuse_if_recording("a PyCUDA launch");
  bool has_our_arrays = false;
  for (const detail::Argument& argument : arguments) {
    const auto* array = std::get_if<detail::ArrayView>(&argument);
    if (array == nullptr || array->buffer == nullptr || array->place != on.place) continue;
    has_our_arrays = true;
    if (array->buffer->was_last_used_on(queue)) continue;
    stream != nullptr ? array->buffer->use_on(queue) : array->buffer->follow_on(queue);
  }

  if (!loaded_.mirrored.empty() || loaded_.turns.are_required()) [[unlikely]] {
    launch_packed(loaded_, config, queue, block);
  } else if (const Status status = fits_the_driver(config)
                                       ? launch_plainly(loaded_, config, queue, block)
                                       : Status::invalid_value;
             status != Status::success) [[unlikely]] {
    retry_or_explain(status, config, queue, block);
  }
  if (has_our_arrays) queue.mark_if_borrowed();
}

// The driver is asked first, because tuners tell its refusals apart.
void Function::retry_or_explain(Status status, const LaunchConfig& config,
                                detail::StreamState& stream, detail::ParameterBlock& block) const {
  constexpr const char* routine = "cuLaunchKernel";
  if (status != Status::invalid_value && status != Status::launch_out_of_resources) {
    raise(device(), routine, status);
  }
  try {
    if (!loaded_.admit(config)) throw Failure(routine, status, "the grid is empty");
  } catch (const LaunchError& error) {
    const bool is_the_block =
        status == Status::invalid_value && !is_block_allowed(loaded_, config.block);
    throw Failure(is_the_block ? "cuFuncSetBlockShape" : routine, status, error.what());
  }
  // Admitting it has opted into more shared memory, if that was the trouble.
  check(device(), routine, launch_plainly(loaded_, config, stream, block));
}

Extent find_global(const Module& module, std::string_view name, Device device) {
  if (const auto found = module.state().find_symbol(std::string(name), device.state())) {
    return {found->address, found->bytes};
  }
  try {
    const Use use(device);
    const Array variable = module.variable(name);
    return {variable.pointer().address, variable.nbytes()};
  } catch (const ArgumentError& error) {
    throw Failure("cuModuleGetGlobal", Status::not_found, error.what());
  }
}

}  // namespace cukiln::compat
