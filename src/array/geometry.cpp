#include "array/geometry.hpp"

#include <algorithm>

#include "array/assignment.hpp"
#include "cukiln/error.hpp"
#include "runtime/variables.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

/// The first byte, and the one after the last.
std::pair<std::uint64_t, std::uint64_t> span_of(const Array& array) {
  std::uint64_t begin = array.view().address;
  std::uint64_t end = begin + array.dtype().size;
  for (int axis = 0; axis < array.ndim(); ++axis) {
    const std::int64_t reach = (array.shape()[axis] - 1) * array.strides()[axis];
    (reach < 0 ? begin : end) += reach;
  }
  return {begin, end};
}

/// The extent along an axis that is counted from the end.
std::int64_t trailing_extent(const Shape& shape, std::size_t from_end) {
  return from_end < shape.size() ? shape[shape.size() - 1 - from_end] : 1;
}

}  // namespace

std::string to_text(const Shape& shape) {
  std::vector<std::string> extents;
  for (const std::int64_t extent : shape) extents.push_back(std::to_string(extent));
  return format("({}{})", join(extents, ", "), shape.size() == 1 ? "," : "");
}

std::int64_t volume(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

void broadcast(std::string_view name, Shape& shape, const Shape& other) {
  if (shape == other) return;
  Shape both(std::max(shape.size(), other.size()));
  for (std::size_t from_end = 0; from_end < both.size(); ++from_end) {
    const std::int64_t a = trailing_extent(shape, from_end);
    const std::int64_t b = trailing_extent(other, from_end);
    if (a != b && a != 1 && b != 1) {
      fail<ArgumentError>("{}: the shapes {} and {} cannot be broadcast together", name,
                          to_text(shape), to_text(other));
    }
    both[both.size() - 1 - from_end] = a == 1 ? b : a;
  }
  shape = std::move(both);
}

void require_broadcast(std::string_view name, const Shape& from, const Shape& to) {
  for (std::size_t from_end = 0; from_end < from.size(); ++from_end) {
    const std::int64_t extent = trailing_extent(from, from_end);
    if (from_end >= to.size() || (extent != 1 && extent != trailing_extent(to, from_end))) {
      fail<ArgumentError>("{}: the shape {} cannot be broadcast to {}", name, to_text(from),
                          to_text(to));
    }
  }
}

int to_axis(std::string_view name, std::int64_t axis, int ndim) {
  if (axis < -ndim || axis >= ndim) {
    fail<ArgumentError>("{}: there is no axis {} in a {}-d array", name, axis, ndim);
  }
  return static_cast<int>(axis < 0 ? axis + ndim : axis);
}

Shape to_axes(std::string_view name, const std::optional<Shape>& axes, int ndim) {
  Shape meant;
  if (!axes) {
    for (int axis = 0; axis < ndim; ++axis) meant.push_back(axis);
    return meant;
  }
  for (const std::int64_t given : *axes) {
    const int axis = to_axis(name, given, ndim);
    if (has_axis(meant, axis)) fail<ArgumentError>("{}: axis {} is given twice", name, axis);
    meant.push_back(axis);
  }
  return meant;
}

bool has_axis(const Shape& axes, std::int64_t axis) { return std::ranges::count(axes, axis) != 0; }

bool may_overlap(const Array& a, const Array& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const auto [a_begin, a_end] = span_of(a);
  const auto [b_begin, b_end] = span_of(b);
  return a_begin < b_end && b_begin < a_end;
}

bool may_clobber(const Array& output, const Array& input) {
  if (!may_overlap(output, input)) return false;
  bool is_same =
      output.view().address == input.view().address && output.dtype().size == input.dtype().size;
  for (int axis = 0, ndim = output.ndim(); axis < ndim; ++axis) {
    is_same &= broadcast_stride(output, axis, ndim) == broadcast_stride(input, axis, ndim);
  }
  return !is_same;
}

std::uint32_t alignment_of(const Array& array) {
  std::uint64_t bits = 16 | array.view().address;
  for (int axis = 0; axis < array.ndim(); ++axis) {
    bits |= broadcast_stride(array, axis, array.ndim());
  }
  return bits & -bits;
}

void require_writable(std::string_view name, const Array& array) {
  require_assignable(name, array);
  if (is_in_constant_memory(array)) {
    fail<ArgumentError>(
        "{}: a kernel cannot write to a __constant__ variable. Compute a new array, and copy it in "
        "with fill or `variable[...] = values`, or use upload.",
        name);
  }
}

void require_assignable(std::string_view name, const Array& array) {
  if (array.view().read_only) fail<ArgumentError>("{}: the array is read-only", name);
  if (array.is_contiguous()) return;
  for (int axis = 0; axis < array.ndim(); ++axis) {
    if (array.strides()[axis] == 0 && array.shape()[axis] > 1) {
      fail<ArgumentError>("{}: the array repeats its elements, so it cannot be written", name);
    }
  }
}

void require_shape_of_out(std::string_view name, const Array& out, const Shape& shape) {
  if (out.shape() != shape) {
    fail<ArgumentError>("{}: the result has shape {}, but out has {}", name, to_text(shape),
                        to_text(out.shape()));
  }
}

}  // namespace cukiln::detail
