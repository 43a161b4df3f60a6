#include "tensorrt/context.hpp"

#include "compat/contexts.hpp"
#include "cukiln/error.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "support/format.hpp"

namespace cukiln::tensorrt {

Device device_of_current_context() {
  const Device ours = device();
  return ours.is_gpu() ? compat::device_of_driver_context().value_or(ours) : ours;
}

Stream stream_of(std::uintptr_t handle, Device device) {
  const Stream ours(detail::current_stream_on(device.state()).shared_from_this());
  return ours.handle() == handle ? ours : Stream::borrow(handle, device);
}

void hand_over(const Stream& stream, std::span<const Array> arrays,
               const std::function<void()>& work) {
  const detail::ContextScope scope(stream.device().state());
  for (const Array& array : arrays) {
    if (array.device() != stream.device()) {
      fail<ArgumentError>("the engine is on {}, but an input is on {}", stream.device().id(),
                          array.device().id());
    }
    if (detail::Buffer* buffer = array.view().buffer) buffer->follow_on(*stream.state());
  }
  work();
}

}  // namespace cukiln::tensorrt
