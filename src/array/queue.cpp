#include "array/queue.hpp"

#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "support/profiler_range.hpp"

namespace cukiln::detail {

Queue::Queue(DeviceState& device, std::span<const Term> terms)
    : scope_(device), stream_(current_stream_on(device)) {
  for (const Term& term : terms) {
    Buffer* buffer = term.array != nullptr ? term.array->view().buffer : nullptr;
    if (buffer == nullptr || buffer->was_last_used_on(stream_)) continue;
    thread_choice().stream == &stream_ ? buffer->use_on(stream_) : buffer->follow_on(stream_);
  }
}

void Queue::launch(Call& call, Dim3 grid, int threads) {
  call.block_.has_our_arrays = true;
  launch_packed(call.kernel_, {grid, threads}, stream_, call.block_);
}

void Queue::copy(const Array& to, const Array& from) {
  DeviceState& device = stream_.device;
  const ProfilerRange range("copy on {}: {} bytes", device.id, to.nbytes());
  device.check(device.api.copy(to.view().address, from.view().address, to.nbytes(), stream_.handle),
               "copying an array");
  stream_.mark_if_borrowed();
}

void Queue::clear(const Array& array) {
  DeviceState& device = stream_.device;
  device.check(device.api.fill(array.view().address, 0, array.nbytes(), stream_.handle),
               "clearing an array");
  stream_.mark_if_borrowed();
}

}  // namespace cukiln::detail
