// Moving elements: between arrays, and to and from the host.

#include <algorithm>
#include <cstring>

#include "array/assignment.hpp"
#include "array/geometry.hpp"
#include "array/promotion.hpp"
#include "array/queue.hpp"
#include "cukiln/error.hpp"
#include "runtime/array.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/graph.hpp"
#include "runtime/transfer.hpp"
#include "runtime/variables.hpp"
#include "support/format.hpp"

namespace cukiln {

using namespace detail;

namespace {

/// Elements of one size share a kernel, whatever they mean and however they are aligned.
void move_bytes(const Array& to, const Term& from) {
  const std::uint32_t size = to.dtype().size;
  const std::uint32_t alignment = std::min(
      {size & -size, alignment_of(to), from.array != nullptr ? alignment_of(*from.array) : 16});
  const Routine& routine = built_in({size, alignment}, [&] {
    Routine copy{.name = "copy", .body = "  y = x;"};
    copy.add(Parameter::of_bytes(Role::input, size, alignment), "x");
    copy.add(Parameter::of_bytes(Role::output, size, alignment), "y");
    return copy;
  });
  run_elementwise(routine, {from, {&to}}, to.shape());
}

void fill_with_number(const Array& to, const Number& number) {
  require_number("fill", to.dtype());
  const Scalar scalar = to_scalar("fill", number, to.dtype());
  const Terms terms{{&to}};
  DeviceState& device = device_of("fill", terms);
  if (to.is_contiguous() && to.size() != 0 && scalar.bytes == Scalar{}.bytes) {
    Queue(device, terms).clear(to);
  } else {
    move_bytes(to, {.value = &scalar});
  }
}

void fill_with_array(const Array& to, const Array& from) {
  // NumPy lets the values have more axes, if those have an extent of 1.
  if (from.ndim() > to.ndim() && from.shape().front() == 1) return fill_with_array(to, from[0]);
  require_broadcast("fill", from.shape(), to.shape());
  const Terms terms{{&from}, {&to}};
  DeviceState& device = device_of("copy", terms);
  if (from.dtype() != to.dtype()) {
    apply(Op::astype, std::array<Operand, 1>{from}, {to, to.dtype()});
  } else if (to.size() == 0 || (may_overlap(to, from) && !may_clobber(to, from))) {
    return;  // They are the same elements, as at the end of Python's `a[1:] += 1`.
  } else if (to.is_contiguous() && from.is_contiguous() && to.size() == from.size() &&
             !may_overlap(to, from)) {
    Queue(device, terms).copy(to, from);
  } else {
    move_bytes(to, {&from});
  }
}

void copy_each_run(Queue& queue, const Array& to, const Array& from) {
  if (to.is_contiguous()) return queue.copy(to, from);
  for (std::int64_t index = 0; index < to.shape().front(); ++index) {
    copy_each_run(queue, to[index], from[index]);
  }
}

/// For memory that no kernel may write.
void fill_through_copy(const Array& to, const Operand& values) {
  const Array dense = empty_like(to);
  dense.fill(values);
  if (to.size() == 0) return;
  const Terms terms{{&dense}, {&to}};
  Queue queue(device_of("fill", terms), terms);
  copy_each_run(queue, to, dense);
}

void require_match(const char* transfer, const ArrayView& array, const ArrayView& host) {
  if (host.dtype != array.dtype || host.count != array.count) {
    fail<ArgumentError>("{}: the array has {} elements of {}, but the host's has {} of {}",
                        transfer, array.count, array.dtype.name(), host.count, host.dtype.name());
  }
  if (host.layout != Layout::contiguous) {
    fail<ArgumentError>("{}: the host's array must be C-contiguous", transfer);
  }
}

/// Calls `visit` with each dense run of bytes in an array of host memory, in C order.
template <class Visit>
void for_each_run(const Array& array, Visit&& visit) {
  if (array.is_contiguous()) {
    visit(reinterpret_cast<std::byte*>(array.view().address), array.nbytes());
    return;
  }
  for (std::int64_t index = 0; index < array.shape().front(); ++index) {
    for_each_run(array[index], visit);
  }
}

std::vector<std::byte> gather(const Array& on_host) {
  std::vector<std::byte> values;
  for_each_run(on_host, [&](const std::byte* run, std::size_t bytes) {
    values.insert(values.end(), run, run + bytes);
  });
  return values;
}

/// Has the current stream follow all the work on an array, as a transfer must.
StreamState& follow_all_work(const Array& array) {
  Buffer& buffer = *array.view().buffer;
  StreamState& stream = current_stream_on(buffer.device());
  buffer.use_after_all_on(stream);
  return stream;
}

Array dense_copy(const Array& array) {
  const ContextScope scope(array.buffer()->device());
  follow_all_work(array);
  return array.copy();
}

}  // namespace

void Array::fill(const Operand& values) const {
  require_assignable("fill", *this);
  if (is_in_constant_memory(*this)) return fill_through_copy(*this, values);
  values.array != nullptr ? fill_with_array(*this, *values.array)
                          : fill_with_number(*this, values.number);
}

Array Array::copy() const { return astype(dtype()); }

Array Array::astype(DType dtype) const {
  Array result = empty_like(*this, dtype);
  result.fill(*this);
  return result;
}

Array Array::to_device(Device target) const {
  if (!buffer_->is_host_memory() && device() == target) return *this;
  if (current_recording() != nullptr) {
    fail<LaunchError>(
        "a graph cannot record a copy from {} to {}. Do that before or after the recording.",
        buffer_->is_host_memory() ? "the host" : device().id(), target.id());
  }
  Array result = allocate_array(target.state(), shape_, dtype());
  if (size() == 0) return result;
  if (buffer_->is_host_memory()) {
    upload_bytes(result, is_contiguous() ? host_address(*this) : gather(*this).data(), Wait::yes);
  } else {
    copy_between_devices(result, is_contiguous() ? *this : dense_copy(*this));
  }
  return result;
}

void Array::upload(const ArrayView& from, Wait wait) const {
  require_match("upload", view_, from);
  require_assignable("upload", *this);
  if (size() == 0) return;
  const auto* host = reinterpret_cast<const std::byte*>(from.address);
  if (!buffer_->is_host_memory()) require_recordable(*this, host, wait, true);
  if (buffer_->is_host_memory()) {
    const std::vector<std::byte> values(host, host + nbytes());  // They may be this array's own.
    for_each_run(*this, [next = values.data()](std::byte* run, std::size_t bytes) mutable {
      std::memcpy(run, std::exchange(next, next + bytes), bytes);
    });
  } else if (is_contiguous()) {
    upload_bytes(*this, host, wait);
  } else {
    const ContextScope scope(buffer_->device());
    StreamState& stream = follow_all_work(*this);
    const Array dense = empty_like(*this);
    upload_bytes(dense, host, Wait::no);
    fill(dense);
    if (wait == Wait::yes) stream.finish();
  }
}

void Array::download(const ArrayView& to, Wait wait) const {
  require_match("download", view_, to);
  if (to.read_only) throw ArgumentError("download: the host's array is read-only");
  if (size() == 0) return;
  auto* host = reinterpret_cast<std::byte*>(to.address);
  if (!buffer_->is_host_memory()) require_recordable(*this, host, wait, false);
  if (buffer_->is_host_memory()) {
    std::ranges::copy(gather(*this), host);
  } else if (is_contiguous()) {
    download_bytes(*this, host, wait);
  } else {
    download_bytes(dense_copy(*this), host, wait);
  }
}

}  // namespace cukiln
