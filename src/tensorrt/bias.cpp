#include "tensorrt/bias.hpp"

#include <algorithm>
#include <string>

#include "runtime/array.hpp"
#include "runtime/embedding.hpp"
#include "runtime/numbers.hpp"
#include "support/format.hpp"

namespace cukiln::tensorrt {
namespace {

void store(double value, DType dtype, void* out) {
  const detail::Inexact number{dtype_of<double>(), value, 0};
  if (!detail::store_number(number, dtype, static_cast<std::byte*>(out))) {
    fail<ArgumentError>("the bias {} does not fit in {}", value, dtype.name());
  }
}

}  // namespace

Bias::Bias(const std::vector<double>& values) : values_(values.size()) {
  for (std::size_t i = 0; i < values.size(); ++i) store(values[i], dtype_of<float>(), &values_[i]);
}

Shape Bias::rows_of(const Shape& input) const {
  const std::int64_t length = std::ssize(values_);
  const auto size = static_cast<std::int64_t>(detail::byte_count(input, dtype_of<bool>()));
  // TensorRT's BERT passes [sequence, batch, hidden, 1, 1], so the last axis alone is not enough.
  std::int64_t trailing = 1;
  for (auto axis = input.size(); axis > 0 && trailing != length; --axis)
    trailing *= input[axis - 1];
  if (trailing != length) {
    std::vector<std::string> extents;
    for (const std::int64_t extent : input) extents.push_back(std::to_string(extent));
    fail<ArgumentError>(
        "a bias of {} values does not match the last axes of an input of shape ({})", length,
        join(extents, ", "));
  }
  return {size / length, length};
}

operators::Tensor Bias::on(Device device, DType dtype) {
  const std::lock_guard lock(mutex_);
  auto copy = std::ranges::find_if(copies_, [&](const Array& array) {
    return array.device() == device && array.dtype() == dtype;
  });
  if (copy == copies_.end()) copy = copies_.insert(copy, upload(device, dtype));
  // As bare memory, so that a stream which is being captured never waits for one which is not.
  return {{dtype, copy->shape()}, copy->view().address, copy->view().place};
}

Array Bias::upload(Device device, DType dtype) const {
  std::vector<std::byte> bytes(values_.size() * dtype.size);
  for (std::size_t i = 0; i < values_.size(); ++i) store(values_[i], dtype, &bytes[i * dtype.size]);
  const Stream stream = Stream::borrow(0, device);
  const Use use(stream);
  Array copy = empty({std::ssize(values_)}, dtype);
  detail::upload_bytes(copy, bytes.data(), Wait::yes);
  stream.synchronize();
  detail::lose_track_of(copy);
  return copy;
}

}  // namespace cukiln::tensorrt
