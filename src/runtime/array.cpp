#include "cukiln/array.hpp"

#include <algorithm>
#include <cstring>

#include "cukiln/error.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "support/format.hpp"

namespace cukiln {

using detail::ArrayView;
using detail::Buffer;
using detail::ContextScope;
using detail::StreamState;

namespace {

void* host_pointer(const ArrayView& view) { return reinterpret_cast<void*>(view.address); }

void require_match(const char* transfer, const ArrayView& array, const ArrayView& host) {
  if (host.dtype != array.dtype || host.count != array.count) {
    fail<ArgumentError>("{}: the array has {} elements of {}, but the host's has {} of {}",
                        transfer, array.count, array.dtype.name(), host.count, host.dtype.name());
  }
  if (host.layout != detail::Layout::contiguous) {
    fail<ArgumentError>("{}: the host's array must be C-contiguous", transfer);
  }
}

/// Queues `copy` on the current stream, after everything that is queued on the buffer.
template <class Copy>
void transfer(Buffer& buffer, Wait wait, Copy copy) {
  detail::DeviceState& device = buffer.device();
  const ContextScope scope(device);
  StreamState& stream = detail::current_stream_on(device);
  buffer.use_after_all_on(stream);
  device.check(copy(device.api, stream.handle), "copying an array");
  stream.mark_if_borrowed();
  if (wait == Wait::yes) stream.finish();
}

}  // namespace

Array::Array(std::shared_ptr<Buffer> buffer, Shape shape, DType dtype, bool read_only)
    : buffer_(std::move(buffer)),
      shape_(std::move(shape)),
      view_{.address = buffer_->address(),
            .count = detail::byte_count(shape_, dtype) / dtype.size,
            .last_extent = shape_.empty() ? 1 : static_cast<std::uint64_t>(shape_.back()),
            .dtype = dtype,
            .place = buffer_->is_host_memory() ? detail::on_host : buffer_->device().place,
            .read_only = read_only,
            .buffer = buffer_->is_host_memory() ? nullptr : buffer_.get()} {}

Device Array::device() const { return Device(buffer_->device()); }

void Array::upload(const ArrayView& from, Wait wait) const {
  require_match("upload", view_, from);
  if (view_.read_only) throw ArgumentError("upload: the array is read-only");
  if (size() == 0) return;
  if (buffer_->is_host_memory()) {
    std::memmove(host_pointer(view_), host_pointer(from), nbytes());
    return;
  }
  transfer(*buffer_, wait, [&](const driver::Table& api, driver::Stream stream) {
    return api.upload(view_.address, host_pointer(from), nbytes(), stream);
  });
}

void Array::download(const ArrayView& to, Wait wait) const {
  require_match("download", view_, to);
  if (to.read_only) throw ArgumentError("download: the host's array is read-only");
  if (size() == 0) return;
  if (buffer_->is_host_memory()) {
    std::memmove(host_pointer(to), host_pointer(view_), nbytes());
    return;
  }
  transfer(*buffer_, wait, [&](const driver::Table& api, driver::Stream stream) {
    return api.download(host_pointer(to), view_.address, nbytes(), stream);
  });
}

Array empty(Shape shape, DType dtype) {
  const std::uint64_t bytes = detail::byte_count(shape, dtype);
  StreamState& stream = detail::current_stream_on(device().state());
  return {std::make_shared<Buffer>(stream, bytes), std::move(shape), dtype};
}

Array zeros(Shape shape, DType dtype) {
  Array array = empty(std::move(shape), dtype);
  if (array.size() == 0) return array;
  transfer(*array.view().buffer, Wait::no, [&](const driver::Table& api, driver::Stream stream) {
    return api.fill(array.view().address, 0, array.nbytes(), stream);
  });
  return array;
}

std::uint64_t detail::byte_count(const Shape& shape, DType dtype) {
  if (dtype.size == 0) throw ArgumentError("an array's elements cannot have a size of 0 bytes");
  std::int64_t bytes = dtype.size;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ArgumentError>("a shape cannot have the negative extent {}", extent);
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw ArgumentError("the shape is too large: its size in bytes does not fit in 64 bits");
    }
  }
  return bytes;
}

Array detail::borrow_array(const ArrayView& memory, Shape shape, std::shared_ptr<void> owner) {
  if (memory.layout != Layout::contiguous) {
    throw ArgumentError(
        "an Array is C-contiguous, and this one is transposed or has gaps. Make a contiguous copy "
        "with the library that owns it.");
  }
  DeviceState& device = cukiln::device(place_name(memory.place)).state();
  const ContextScope scope(device);
  StreamState& stream = *device.borrow_stream(memory.stream);
  stream.mark_if_borrowed();
  const auto origin = memory.place == on_host ? Buffer::Origin::host : Buffer::Origin::foreign;
  return {std::make_shared<Buffer>(stream, origin, memory.address, std::move(owner)),
          std::move(shape), memory.dtype, memory.read_only};
}

bool detail::release_may_wait(const Array& array) {
  return array.buffer() != nullptr && array.buffer()->release_may_wait();
}

void* detail::host_address(const Array& array) {
  const ArrayView& view = array.view();
  void* address = host_pointer(view);
  if (view.buffer == nullptr || array.size() == 0) return address;
  // Asking also tells the driver that it will no longer see every write.
  DeviceState& device = view.buffer->device();
  const ContextScope scope(device);
  device.check(device.api.pointer_attribute(static_cast<void*>(&address),
                                            driver::PointerAttribute::host_pointer, view.address),
               "sharing an array with the host");
  return address;
}

void detail::lose_track_of(const Array& array) {
  if (Buffer* buffer = array.view().buffer) buffer->lose_track();
}

void detail::lend_array(const Array& array, std::optional<std::uintptr_t> stream) {
  Buffer* buffer = array.view().buffer;
  if (buffer == nullptr) return;
  DeviceState& device = buffer->device();
  const ContextScope scope(device);
  StreamState& consumer = *device.borrow_stream(stream.value_or(0));
  buffer->follow_on(consumer);
  if (buffer->is_variable()) array.device().synchronize();
  if (!stream) consumer.finish();
  if (consumer.is_borrowed()) buffer->lose_track();
}

}  // namespace cukiln
