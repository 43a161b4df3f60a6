// The launch path. With device arrays it takes no lock, allocates nothing and formats nothing.

#include "runtime/launch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "cukiln/error.hpp"
#include "cukiln/kernel.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/launch.hpp"
#include "runtime/module_state.hpp"
#include "runtime/recording.hpp"
#include "runtime/refusals.hpp"
#include "runtime/staging.hpp"
#include "support/format.hpp"

namespace cukiln {
namespace detail {
namespace {

using Arguments = std::span<const Argument>;

/// Where a launch goes. Its stream is null if nobody chose one.
Choice destination(const std::optional<Stream>& stream) {
  const Choice choice = thread_choice();
  if (stream) {
    StreamState* chosen = stream->state().get();
    if (choice.stream != nullptr && choice.stream != chosen) {
      if (choice.device != &chosen->device) refuse_if_recording_elsewhere(chosen->device);
      choice.stream->refuse_if_recording("a launch on another stream");
    }
    return {&chosen->device, chosen};
  }
  return choice.device != nullptr ? choice : Choice{&default_device(), nullptr};
}

template <class Action>
void for_each_array(Arguments arguments, Action action) {
  for (const Argument& argument : arguments) {
    if (const auto* array = std::get_if<ArrayView>(&argument)) action(*array);
  }
}

/// The stream of the first array that another library is working on.
StreamState& first_foreign_stream(DeviceState& device, Arguments arguments) {
  std::uintptr_t handle = 0;
  for_each_array(arguments, [&](const ArrayView& array) {
    if (handle == 0) handle = array.stream;
  });
  return *device.borrow_stream(handle);
}

template <class Action>
void for_each_other_foreign_stream(StreamState& stream, Arguments arguments, Action action) {
  const auto handle = reinterpret_cast<std::uintptr_t>(stream.handle);
  std::uintptr_t seen = handle != 0 ? handle : driver::legacy_stream;
  for_each_array(arguments, [&](const ArrayView& array) {
    if (array.stream == 0 || array.stream == seen) return;
    seen = array.stream;
    action(*stream.device.borrow_stream(array.stream));
  });
}

void order(StreamState& earlier, StreamState& later) {
  earlier.mark_if_borrowed();
  later.wait_for(earlier);
}

[[noreturn]] void report_failed_launch(const LoadedKernel& kernel, driver::Status status) {
  const DeviceState& device = kernel.device;
  if (is_fault(status) || status == driver::Status::out_of_memory ||
      status == driver::Status::timeout) {
    device.raise(status, "launching " + kernel.signature.name);
  }
  fail<LaunchError>("{}: {} refused the launch: {}", kernel.signature.name, device.id,
                    device.explain(status));
}

/// The driver takes a cooperative launch's arguments only one by one.
[[gnu::noinline]] driver::Status launch_cooperatively(const LoadedKernel& kernel,
                                                      const LaunchConfig& config,
                                                      StreamState& stream, ParameterBlock& block) {
  kernel.admit_cooperative(config);
  std::vector<void*> parameters;
  for (const Slot& slot : kernel.plan.slots()) parameters.push_back(&block.bytes[slot.offset]);
  return noted(kernel, stream,
               kernel.device.api.launch_cooperative(kernel.function, config.grid.x, config.grid.y,
                                                    config.grid.z, config.block.x, config.block.y,
                                                    config.block.z, config.shared_bytes,
                                                    stream.handle, parameters.data()));
}

void enqueue_alone(const LoadedKernel& kernel, const LaunchConfig& config, StreamState& stream,
                   ParameterBlock& block) {
  DeviceState& device = kernel.device;
  for (const MirroredVariable& variable : kernel.mirrored) {
    device.check(device.api.copy(variable.copy, variable.original, variable.bytes, stream.handle),
                 "copying a variable");
  }

  const driver::Status status = config.cooperative
                                    ? launch_cooperatively(kernel, config, stream, block)
                                    : launch_plainly(kernel, config, stream, block);
  if (status != driver::Status::success) report_failed_launch(kernel, status);

  for (const MirroredVariable& variable : kernel.mirrored) {
    if (!variable.is_written) continue;
    device.check(driver::insist(device.api.copy, variable.original, variable.copy, variable.bytes,
                                stream.handle),
                 "copying a variable");
  }
}

bool enqueue(const LoadedKernel& kernel, const LaunchConfig& config, StreamState& stream,
             ParameterBlock& block, Wait may_wait) {
  if (kernel.turns.are_required() && stream.recording() == nullptr) [[unlikely]] {
    // The thread whose turn it is may need the interpreter, to see whether it is interrupted.
    if (may_wait == Wait::no) return false;
    kernel.turns.take(stream, [&] { enqueue_alone(kernel, config, stream, block); });
    return true;
  }
  enqueue_alone(kernel, config, stream, block);
  if (block.has_our_arrays) stream.mark_if_borrowed();
  return true;
}

void launch_with_host_arrays(const LoadedKernel& kernel, const LaunchConfig& config,
                             Arguments arguments, StreamState& stream, ParameterBlock& block) {
  stream.refuse_if_recording("a launch on host arrays");
  std::vector<Staging::HostArray> arrays;
  std::vector<std::size_t> offsets;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Slot& slot = kernel.plan.slots()[i];
    const auto* array = std::get_if<ArrayView>(&arguments[i]);
    if (array == nullptr || array->place != on_host || !slot.takes_addresses()) continue;
    arrays.push_back({array->address, array->address + array->bytes(), slot.type.alignment,
                      array->direction != Direction::out, is_copied_back(slot, *array)});
    offsets.push_back(slot.offset);
  }
  Staging staging(stream, std::move(arrays), Staging::Overlaps::kept);
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const driver::Address address = staging.address_of(i);
    std::memcpy(&block.bytes[offsets[i]], &address, sizeof address);
  }
  kernel.device.check(staging.start(), "copying an argument to the device");
  block.has_our_arrays = true;
  enqueue(kernel, config, stream, block, Wait::yes);
  kernel.device.check(staging.finish(), "copying an argument back");
}

bool check_and_launch(const std::shared_ptr<KernelState>& state, const LaunchConfig& config,
                      Arguments arguments, Wait may_wait) {
  const Choice choice = destination(config.stream);
  DeviceState& device = *choice.device;
  const LoadedKernel* kernel = state->find(device);
  if (kernel == nullptr) [[unlikely]] {
    if (may_wait == Wait::no) return false;
    kernel = &state->on(device);
  }

  const ContextScope scope(device);
  const bool has_work = kernel->admit(config);
  ParameterBlock block;
  kernel->plan.pack(arguments, block);
  if (!has_work) return true;
  if (block.has_host_arrays && may_wait == Wait::no) return false;

  StreamState& stream = choice.stream != nullptr    ? *choice.stream
                        : block.has_foreign_streams ? first_foreign_stream(device, arguments)
                                                    : *device.default_stream();
  if (Recording* recording = stream.recording()) [[unlikely]] {
    if (may_wait == Wait::no) return false;  // So that a binding can keep its own objects.
    recording->keep(state);
    recording->note_kernel(kernel->signature.name);
    recording->use(kernel->turns);
  }
  if (block.has_foreign_streams) {
    for_each_other_foreign_stream(stream, arguments, [&](auto& other) { order(other, stream); });
  }
  if (block.has_our_arrays) {
    for_each_array(arguments, [&](const ArrayView& array) {
      if (array.buffer == nullptr || array.buffer->was_last_used_on(stream)) return;
      // When the stream was our choice, so is the duty to order it with the array's others.
      choice.stream != nullptr ? array.buffer->use_on(stream) : array.buffer->follow_on(stream);
    });
  }

  if (block.has_host_arrays) {
    launch_with_host_arrays(*kernel, config, arguments, stream, block);
    return true;
  }
  if (!enqueue(*kernel, config, stream, block, may_wait)) return false;
  // Whoever chose a stream wants it to overlap with others, and orders what follows themselves.
  if (block.has_foreign_streams && choice.stream == nullptr) {
    for_each_other_foreign_stream(stream, arguments, [&](auto& other) { order(stream, other); });
  }
  return true;
}

/// A block of at most `budget` threads for a problem: at least a warp wide, so that rows are read
/// together, and no larger in any direction than the problem.
Dim3 choose_block(Dim3 threads, std::int64_t budget) {
  const auto fit = [](std::int64_t extent, std::int64_t most) -> std::int64_t {
    const auto wanted = static_cast<std::uint64_t>(std::clamp<std::int64_t>(extent, 1, most));
    return std::min<std::int64_t>(std::bit_ceil(wanted), most);
  };
  constexpr std::int64_t warp = 32;
  constexpr std::int64_t deepest = 64;
  const std::int64_t width = fit(threads.x, std::min(budget, warp));
  const std::int64_t y = fit(threads.y, budget / width);
  const std::int64_t z = fit(threads.z, std::min(budget / (width * y), deepest));
  // Whole warps in one dimension, since kernels shuffle with a full mask.
  const std::int64_t x = fit(y * z == 1 ? std::max(threads.x, warp) : threads.x, budget / (y * z));
  return {x, y, z};
}

std::int64_t blocks_for(std::int64_t threads, std::int64_t block) {
  return threads <= 0 ? threads : (threads - 1) / block + 1;
}

}  // namespace

}  // namespace detail

Kernel Launcher::kernel() const { return Kernel(kernel_); }

void Launcher::launch(std::span<const detail::Argument> arguments) const {
  detail::check_and_launch(kernel_, config_, arguments, Wait::yes);
}

bool Launcher::launch_without_waiting(std::span<const detail::Argument> arguments) const {
  return detail::check_and_launch(kernel_, config_, arguments, Wait::no);
}

bool detail::launch(const Kernel& kernel, const LaunchConfig& config, Arguments arguments,
                    Wait may_wait) {
  return check_and_launch(kernel.shared_state(), config, arguments, may_wait);
}

std::optional<detail::Refusal> detail::find_refusal(const Kernel& kernel,
                                                    const std::optional<Stream>& stream,
                                                    Arguments arguments) {
  const LoadedKernel* loaded = kernel.state().find(*destination(stream).device);
  if (loaded == nullptr || loaded->plan.slots().size() != arguments.size()) return std::nullopt;
  ParameterBlock block;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Problem problem = loaded->plan.pack_one(i, arguments[i], block);
    if (problem == Problem::none) continue;
    const Mismatch mismatch{loaded->signature, i, loaded->plan.slots()[i], arguments[i],
                            loaded->device.place};
    return Refusal{i, complaint(mismatch, problem), problem == Problem::read_only};
  }
  return std::nullopt;
}

void detail::launch_packed(const LoadedKernel& kernel, const LaunchConfig& config,
                           StreamState& stream, ParameterBlock& block) {
  if (Recording* recording = stream.recording()) {
    recording->keep(kernel.image());
    recording->note_kernel(kernel.signature.name);
  }
  if (kernel.admit(config)) enqueue(kernel, config, stream, block, Wait::yes);
}

bool detail::is_loaded(const Kernel& kernel, const std::optional<Stream>& stream) {
  return kernel.state().find(*destination(stream).device) != nullptr;
}

std::int64_t Kernel::max_cooperative_blocks(Dim3 block, std::int64_t shared_bytes) const {
  const detail::LoadedKernel& kernel = state_->on(*detail::destination({}).device);
  const detail::ContextScope scope(kernel.device);
  const LaunchConfig config{.grid = 1, .block = block, .shared_bytes = shared_bytes};
  kernel.admit(config);
  return kernel.max_cooperative_blocks(config);
}

Launcher Kernel::over(Dim3 threads, std::optional<Stream> stream, std::int64_t shared_bytes) const {
  using detail::blocks_for;
  constexpr std::int64_t usual_block = 256;
  const detail::LoadedKernel& kernel = state_->on(*detail::destination(stream).device);
  const Dim3 block = detail::choose_block(threads, std::min(usual_block, kernel.max_threads));
  const Dim3 grid{blocks_for(threads.x, block.x), blocks_for(threads.y, block.y),
                  blocks_for(threads.z, block.z)};
  return {state_, {grid, block, std::move(stream), shared_bytes}};
}

}  // namespace cukiln
