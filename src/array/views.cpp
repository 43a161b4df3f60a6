// The members of Array that only compute a shape and strides.

#include <algorithm>

#include "array/geometry.hpp"
#include "cukiln/error.hpp"
#include "cukiln/operations.hpp"
#include "runtime/array.hpp"
#include "runtime/embedding.hpp"
#include "support/format.hpp"

namespace cukiln {

using detail::to_text;

namespace {

/// A view, built an axis at a time.
struct ViewOf {
  const Array& array;
  Shape shape = {};
  Shape strides = {};
  std::int64_t offset = 0;

  void add(std::int64_t extent, std::int64_t stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }

  void keep(std::int64_t axis) { add(array.shape()[axis], array.strides()[axis]); }

  void pick(int axis, std::int64_t index) {
    const std::int64_t extent = array.shape()[axis];
    if (index < -extent || index >= extent) {
      fail<ArgumentError>("index {} is out of range for axis {}, whose extent is {}", index, axis,
                          extent);
    }
    offset += (index < 0 ? index + extent : index) * array.strides()[axis];
  }

  void slice(int axis, const Slice& slice) {
    if (slice.step == 0) throw ArgumentError("a slice's step cannot be 0");
    const std::int64_t extent = array.shape()[axis];
    const bool forwards = slice.step > 0;
    const std::int64_t low = forwards ? 0 : -1;
    const std::int64_t high = low + extent;
    const auto bound = [&](std::optional<std::int64_t> given, std::int64_t usual) {
      return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : usual;
    };
    const std::int64_t start = bound(slice.start, forwards ? low : high);
    const std::int64_t distance = bound(slice.stop, forwards ? high : low) - start;
    const bool is_empty = forwards ? distance <= 0 : distance >= 0;
    const std::int64_t count = is_empty ? 0 : (distance + (forwards ? -1 : 1)) / slice.step + 1;
    offset += start * array.strides()[axis];
    add(count, array.strides()[axis] * (count > 1 ? slice.step : 1));
  }

  Array finish() const { return array.strided(shape, strides, offset, array.dtype()); }
};

/// `shape` with its -1 worked out.
Shape complete(const Shape& shape, const Array& array) {
  Shape whole = shape;
  std::int64_t* unknown = std::ranges::find(whole, -1);
  if (unknown != whole.end()) *unknown = 1;
  const std::uint64_t known = detail::byte_count(whole, dtype_of<char>());
  const bool fits =
      unknown == whole.end() ? known == array.size() : known != 0 && array.size() % known == 0;
  if (!fits) {
    fail<ArgumentError>("reshape: an array of shape {} cannot take the shape {}",
                        to_text(array.shape()), to_text(shape));
  }
  if (unknown != whole.end()) *unknown = array.size() / known;
  return whole;
}

/// Strides that visit a non-empty array's elements in the same order under another shape. Working
/// from the last axis, each new one must divide a run of old ones that are evenly spaced.
std::optional<Shape> strides_for(const Shape& shape, const Array& array) {
  Shape strides = shape;
  int old_axis = array.ndim();
  std::int64_t run = 1;
  std::int64_t stride = array.dtype().size;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      const std::int64_t extent = array.shape()[--old_axis];
      if (extent == 1) continue;
      if (run == 1) stride = array.strides()[old_axis];
      if (array.strides()[old_axis] != stride * run) return std::nullopt;
      run *= extent;
    }
    strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return strides;
}

Array part_of(const Array& complex, int which) {
  const DType part{DType::Kind::real, complex.dtype().size / 2};
  return complex.strided(complex.shape(), complex.strides(), which * part.size, part);
}

}  // namespace

Array Array::at(std::span<const Index> indices) const {
  int consumed = 0;
  int ellipses = 0;
  for (const Index& index : indices) {
    consumed += std::holds_alternative<std::int64_t>(index) || std::holds_alternative<Slice>(index);
    ellipses += std::holds_alternative<Ellipsis>(index);
  }
  if (ellipses > 1) throw ArgumentError("an index can have only one ellipsis");
  if (consumed > ndim()) fail<ArgumentError>("{} indices for a {}-d array", consumed, ndim());

  ViewOf view{*this};
  int axis = 0;
  for (const Index& index : indices) {
    if (const auto* number = std::get_if<std::int64_t>(&index)) {
      view.pick(axis++, *number);
    } else if (const auto* slice = std::get_if<Slice>(&index)) {
      view.slice(axis++, *slice);
    } else if (std::holds_alternative<NewAxis>(index)) {
      view.add(1, 0);
    } else {
      for (int skipped = consumed; skipped < ndim(); ++skipped) view.keep(axis++);
    }
  }
  while (axis < ndim()) view.keep(axis++);
  return view.finish();
}

Array Array::reshape(Shape shape) const {
  shape = complete(shape, *this);
  if (is_contiguous()) return strided(std::move(shape), {}, 0, dtype());
  const std::optional<Shape> strides = strides_for(shape, *this);
  return strides ? strided(shape, *strides, 0, dtype()) : copy().reshape(shape);
}

Array Array::ravel() const {
  return (is_contiguous() ? *this : copy()).reshape({static_cast<std::int64_t>(size())});
}

Array Array::transpose(const std::optional<Shape>& axes) const {
  Shape order = detail::to_axes("transpose", axes, ndim());
  if (order.size() != shape_.size()) {
    fail<ArgumentError>("transpose: the array has {} axes, but {} are given", ndim(), order.size());
  }
  if (!axes) std::ranges::reverse(order);
  ViewOf view{*this};
  for (const std::int64_t axis : order) view.keep(axis);
  return view.finish();
}

Array Array::squeeze(const std::optional<Shape>& axes) const {
  const Shape chosen = detail::to_axes("squeeze", axes, ndim());
  ViewOf view{*this};
  for (int axis = 0; axis < ndim(); ++axis) {
    const bool is_chosen = detail::has_axis(chosen, axis);
    if (axes && is_chosen && shape_[axis] != 1) {
      fail<ArgumentError>("squeeze: axis {} has extent {}, and not 1", axis, shape_[axis]);
    }
    if (!is_chosen || shape_[axis] != 1) view.keep(axis);
  }
  return view.finish();
}

Array Array::view(DType other) const {
  const std::int64_t size = dtype().size;
  const auto other_size = static_cast<std::int64_t>(detail::byte_count({}, other));
  if (other_size == size) return strided(shape_, strides_, 0, other);
  if (ndim() == 0 || (strides_.back() != size && shape_.back() != 1 && view_.count != 0)) {
    fail<ArgumentError>("view: {} differs in size from {}, so the last axis must be contiguous",
                        other.name(), dtype().name());
  }
  const std::int64_t bytes = shape_.back() * size;
  if (bytes % other_size != 0) {
    fail<ArgumentError>("view: the last axis has {} bytes, which is not a whole number of {}",
                        bytes, other.name());
  }
  Shape shape = shape_;
  Shape strides = strides_;
  shape.back() = bytes / other_size;
  strides.back() = other_size;
  return strided(shape, strides, 0, other);
}

Array Array::broadcast_to(const Shape& shape) const {
  detail::byte_count(shape, dtype());
  detail::require_broadcast("broadcast_to", shape_, shape);
  ViewOf view{*this};
  for (int axis = 0, count = static_cast<int>(shape.size()); axis < count; ++axis) {
    view.add(shape[axis], detail::broadcast_stride(*this, axis, count));
  }
  return detail::as_read_only(view.finish());
}

Array Array::real() const {
  return dtype().kind == DType::Kind::complex ? part_of(*this, 0) : *this;
}

Array Array::imag() const {
  return dtype().kind == DType::Kind::complex ? part_of(*this, 1)
                                              : detail::as_read_only(zeros_like(*this));
}

}  // namespace cukiln
