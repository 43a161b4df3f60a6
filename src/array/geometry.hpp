#pragma once

// Shapes, axes and overlap. `name` is the operation's, and opens the message of any ArgumentError.

#include <optional>
#include <string>
#include <string_view>

#include "cukiln/array.hpp"

namespace cukiln::detail {

/// "(2, 3)".
CUKILN_API std::string to_text(const Shape& shape);

std::int64_t volume(const Shape& shape);

/// Widens `shape` so that `other` can be broadcast to it as well.
void broadcast(std::string_view name, Shape& shape, const Shape& other);
void require_broadcast(std::string_view name, const Shape& from, const Shape& to);

/// An array's stride along an axis of the `ndim` that it is broadcast to.
inline std::int64_t broadcast_stride(const Array& array, int axis, int ndim) {
  const int own = axis - (ndim - array.ndim());
  return own < 0 || array.shape()[own] == 1 ? 0 : array.strides()[own];
}

/// The axis that a number means, which counts from the end if it is negative.
CUKILN_API int to_axis(std::string_view name, std::int64_t axis, int ndim);
/// The same for several, which must differ. None means all.
Shape to_axes(std::string_view name, const std::optional<Shape>& axes, int ndim);
bool has_axis(const Shape& axes, std::int64_t axis);

/// Whether two arrays' spans of memory meet. Their elements may yet lie between one another's.
bool may_overlap(const Array& a, const Array& b);

/// Whether writing an element of `output` could change another that is yet to be read from `input`.
bool may_clobber(const Array& output, const Array& input);

/// The largest power of two, up to 16, of which every element's address is a multiple.
std::uint32_t alignment_of(const Array& array);

void require_writable(std::string_view name, const Array& array);
void require_shape_of_out(std::string_view name, const Array& out, const Shape& shape);

}  // namespace cukiln::detail
