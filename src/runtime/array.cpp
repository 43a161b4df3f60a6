#include "runtime/array.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/recording.hpp"
#include "runtime/transfer.hpp"
#include "runtime/waiter.hpp"
#include "support/format.hpp"

namespace cukiln {

using detail::ArrayView;
using detail::Buffer;
using detail::ContextScope;
using detail::StreamState;

namespace {

void* host_pointer(const ArrayView& view) { return reinterpret_cast<void*>(view.address); }

/// Queues `copy` on the current stream, after everything that is queued on the buffer.
template <class Copy>
void transfer(Buffer& buffer, Wait wait, Copy copy) {
  detail::DeviceState& device = buffer.device();
  const ContextScope scope(device);
  StreamState& stream = detail::current_stream_on(device);
  buffer.use_after_all_on(stream);
  device.check(copy(stream), "copying an array");
  stream.mark_if_borrowed();
  if (wait == Wait::yes) stream.finish();
}

}  // namespace

Array::Array(std::shared_ptr<Buffer> buffer, Shape shape, DType dtype, bool read_only,
             const Shape& strides)
    : buffer_(std::move(buffer)),
      shape_(std::move(shape)),
      strides_(strides.empty() ? detail::dense_strides(shape_, dtype.size) : strides),
      view_{.address = buffer_->address(),
            .dtype = dtype,
            .place = buffer_->is_host_memory() ? detail::on_host : buffer_->device().place,
            .read_only = read_only,
            .buffer = buffer_->is_host_memory() ? nullptr : buffer_.get()} {
  detail::measure(view_, ndim(), shape_.data(), strides_.data(), dtype.size);
}

Array Array::strided(Shape shape, const Shape& strides, std::int64_t offset, DType dtype) const {
  Array view(buffer_, std::move(shape), dtype, view_.read_only, strides);
  // An empty view's offset may lie outside the memory.
  view.view_.address = view_.address + (view.size() != 0 ? offset : 0);
  return view;
}

Device Array::device() const { return Device(buffer_->device()); }

Array empty(Shape shape, DType dtype) {
  return detail::allocate_array(device().state(), std::move(shape), dtype);
}

Array zeros(Shape shape, DType dtype) {
  Array array = empty(std::move(shape), dtype);
  if (array.size() == 0) return array;
  transfer(*array.view().buffer, Wait::no, [&](StreamState& stream) {
    return stream.device.api.fill(array.view().address, 0, array.nbytes(), stream.handle);
  });
  return array;
}

Shape detail::dense_strides(const Shape& shape, std::int64_t unit) {
  Shape strides = shape;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = unit;
    unit *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

Array detail::allocate_array(DeviceState& device, Shape shape, DType dtype) {
  const std::uint64_t bytes = byte_count(shape, dtype);
  StreamState& stream = current_stream_on(device);
  Recording* recording = stream.recording();
  return {recording != nullptr ? recording->allocate(stream, bytes)
                               : std::make_shared<Buffer>(stream, bytes),
          std::move(shape), dtype};
}

void detail::require_recordable(const Array& array, const void* host, Wait wait, bool is_upload) {
  DeviceState& device = array.buffer()->device();
  if (current_stream_on(device).recording() == nullptr) return;
  const ContextScope scope(device);
  if (is_pageable(device, host)) {
    fail<LaunchError>(
        "a graph cannot record {}. Do that before or after the recording, or copy contiguous "
        "pinned memory with wait=False.",
        is_upload
            ? "an upload from ordinary host memory, as of a list or NumPy array among operands"
            : "a download into ordinary host memory, as in reading an array's values");
  }
  if (wait == Wait::no) return;
  fail<LaunchError>("a graph cannot record {} that waits. Pass wait=False.",
                    is_upload ? "an upload" : "a download");
}

void detail::upload_bytes(const Array& array, const void* from, Wait wait) {
  transfer(*array.view().buffer, wait, [&](StreamState& stream) {
    return upload(stream, array.view().address, from, array.nbytes());
  });
}

void detail::download_bytes(const Array& array, void* to, Wait wait) {
  transfer(*array.view().buffer, wait, [&](StreamState& stream) {
    return download(stream, to, array.view().address, array.nbytes());
  });
}

Array detail::as_read_only(Array array) {
  array.view_.read_only = true;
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

Array detail::borrow_array(const ArrayView& memory, Shape shape, const Shape& strides,
                           std::shared_ptr<void> owner) {
  byte_count(shape, memory.dtype);
  DeviceState& device = device_at(memory.place).state();
  const ContextScope scope(device);
  StreamState& stream = *device.borrow_stream(memory.stream);
  stream.mark_if_borrowed();
  const auto origin = memory.place == on_host ? Buffer::Origin::host : Buffer::Origin::foreign;
  return {std::make_shared<Buffer>(stream, origin, memory.address, std::move(owner)),
          std::move(shape), memory.dtype, memory.read_only, strides};
}

Array detail::wrap_address(Pointer start, Shape shape, const Shape& strides, DType dtype,
                           std::shared_ptr<void> owner) {
  byte_count(shape, dtype);
  if (!strides.empty() && strides.size() != shape.size()) {
    fail<ArgumentError>("the shape has {} axes, but there are {} strides", shape.size(),
                        strides.size());
  }
  return {std::make_shared<Buffer>(current_stream_on(device().state()), Buffer::Origin::raw,
                                   start.address, std::move(owner)),
          std::move(shape), dtype, false, strides};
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
