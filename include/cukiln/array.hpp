#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "cukiln/argument.hpp"
#include "cukiln/device.hpp"
#include "cukiln/small_vector.hpp"

namespace cukiln {

/// A number for each axis. It is used as a `std::vector<std::int64_t>` is.
using Shape = detail::SmallVector<std::int64_t, 4>;

/// Whether a transfer returns when it is done, or as soon as it can. Only pinned host memory lets
/// it run in the background; leave that memory alone until the stream is done.
enum class Wait : bool { no, yes };

/// Python's `start:stop:step`.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// Python's `None` and `...` in an index.
inline constexpr struct NewAxis {
} newaxis;
inline constexpr struct Ellipsis {
} ellipsis;

using Index = std::variant<std::int64_t, Slice, NewAxis, Ellipsis>;

class Array;

namespace detail {
Array as_read_only(Array array);
}

/// An argument of an operation: an array, which it only refers to, or a number. As in NumPy, a
/// number takes the dtype of the array that it meets, unless it is of a higher kind.
struct Operand {
  Operand() = default;
  Operand(const Array& array) : array(&array) {}
  Operand(const detail::Number& number) : number(number) {}
  template <std::integral T>
  Operand(T value)
      : number(detail::to_integer(
            value, std::is_same_v<T, bool> ? dtype_of<bool>() : DType{DType::Kind::integer, 0})) {}
  template <std::floating_point T>
  Operand(T value)
      : number(detail::Inexact{{DType::Kind::real, 0}, static_cast<double>(value), 0}) {}
  template <class T>
  Operand(std::complex<T> value)
      : number(detail::Inexact{{DType::Kind::complex, 0}, value.real(), value.imag()}) {}

  const Array* array = nullptr;
  detail::Number number;
};

/// An array on a device, with NumPy's semantics. Copies and views share its memory, which is
/// released once the last of them is gone and no queued work uses it.
class CUKILN_API Array {
 public:
  /// With no `strides`, it is C-contiguous.
  Array(std::shared_ptr<detail::Buffer> buffer, Shape shape, DType dtype, bool read_only = false,
        const Shape& strides = {});

  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }  ///< In bytes.
  int ndim() const { return static_cast<int>(shape_.size()); }
  DType dtype() const { return view_.dtype; }
  std::uint64_t size() const { return view_.count; }
  std::uint64_t nbytes() const { return view_.bytes(); }
  Device device() const;
  Pointer pointer() const { return {view_.address}; }

  /// Whether it lies in C order with no gaps, as a kernel's pointer needs.
  bool is_contiguous() const { return view_.layout == detail::Layout::contiguous; }

  // Views.

  /// `a[{2, Slice{.step = -1}, newaxis}]` is NumPy's `a[2, ::-1, None]`.
  Array operator[](std::initializer_list<Index> indices) const { return at(indices); }
  Array operator[](const Index& index) const { return at({&index, 1}); }
  Array at(std::span<const Index> indices) const;

  /// One extent may be -1. It is a copy if no view has that shape.
  Array reshape(Shape shape) const;
  /// Flat and contiguous. It is a copy if this array is not contiguous.
  Array ravel() const;
  /// With no `axes`, they are reversed.
  Array transpose(const std::optional<Shape>& axes = {}) const;
  /// Without these axes, or else without all those of extent 1.
  Array squeeze(const std::optional<Shape>& axes = {}) const;
  /// The same bytes as another type. The last axis makes up for a change of size.
  Array view(DType dtype) const;
  /// A read-only view that repeats the elements.
  Array broadcast_to(const Shape& shape) const;
  Array real() const;
  /// Read-only zeros, if the array is not complex.
  Array imag() const;

  // Work on the current stream of the array's device. New arrays are contiguous.

  Array copy() const;
  Array astype(DType dtype) const;
  /// Sets every element from a number or an array, which is broadcast and converted.
  void fill(const Operand& values) const;

  /// This array if it is on that device, and otherwise a contiguous copy there, which follows the
  /// work on this array and precedes later work on either device's current stream. It waits only
  /// between a GPU and a CPU device. A graph cannot record it.
  Array to_device(Device target) const;

  /// Fills the array from a host range of its dtype and size, on the current stream.
  template <detail::HostRange Range>
  void upload(const Range& from, Wait wait = Wait::yes) const {
    upload(detail::view_of(from), wait);
  }

  /// Copies the array into a host range in C order, after all the work queued on it.
  template <detail::HostRange Range>
  void download(Range&& to, Wait wait = Wait::yes) const {
    download(detail::view_of(to), wait);
  }

  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> host(size());
    download(host);
    return host;
  }

  /// The only element.
  template <class T>
  T item() const {
    T value{};
    download(std::span(&value, 1));
    return value;
  }

  void upload(const detail::ArrayView& from, Wait wait) const;
  void download(const detail::ArrayView& to, Wait wait) const;
  const detail::Buffer* buffer() const { return buffer_.get(); }
  const detail::ArrayView& view() const { return view_; }

  /// Any view of the same memory, starting `offset` bytes on. Nothing is checked.
  Array strided(Shape shape, const Shape& strides, std::int64_t offset, DType dtype) const;

 private:
  friend Array detail::as_read_only(Array array);

  std::shared_ptr<detail::Buffer> buffer_;
  Shape shape_;
  Shape strides_;
  detail::ArrayView view_;
};

/// An array of garbage on the current device.
CUKILN_API Array empty(Shape shape, DType dtype);

/// An array of zeros on the current device.
CUKILN_API Array zeros(Shape shape, DType dtype);

template <class T>
Array empty(Shape shape) {
  return empty(std::move(shape), dtype_of<T>());
}

template <class T>
Array zeros(Shape shape) {
  return zeros(std::move(shape), dtype_of<T>());
}

/// A copy of a host range on the current device.
template <detail::HostRange Range>
Array asarray(const Range& host) {
  Array array = empty<std::ranges::range_value_t<Range>>({std::ranges::ssize(host)});
  array.upload(host);
  return array;
}

}  // namespace cukiln
