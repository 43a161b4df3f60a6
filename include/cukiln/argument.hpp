#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <variant>

#include "cukiln/dtype.hpp"

namespace cukiln {

/// A raw device address, passed to a pointer parameter unchecked.
struct Pointer {
  std::uint64_t address = 0;
};

// What a launch knows of each argument, in either language. Nothing here owns anything.
namespace detail {

class Buffer;

/// Where memory is: on the host, on a CPU device, or on the GPU with this number.
using Place = int;
inline constexpr Place on_host = INT32_MIN;
constexpr Place on_cpu_device(int ordinal) { return -1 - ordinal; }
constexpr bool is_on_gpu(Place place) { return place >= 0; }

/// The device's number in its own driver. The host's memory goes with the first CPU device.
constexpr int ordinal_of(Place place) {
  return is_on_gpu(place) ? place : place == on_host ? 0 : -1 - place;
}

enum class Layout : std::uint8_t { contiguous, transposed, strided };
enum class Direction : std::uint8_t { as_declared, in, out, in_out };

struct ArrayView {
  std::uint64_t address = 0;
  std::uint64_t count = 0;        ///< Elements in all.
  std::uint64_t last_extent = 1;  ///< Elements in a row.
  DType dtype = {};
  Place place = on_host;
  Layout layout = Layout::contiguous;
  Direction direction = Direction::as_declared;
  bool read_only = false;
  Buffer* buffer = nullptr;   ///< Set for an Array's device memory.
  std::uintptr_t stream = 0;  ///< The stream that another library uses for it, if one is known.

  std::uint64_t bytes() const { return count * dtype.size; }
};

/// Python's own numbers have no size; `dtype.size` is then 0.
struct Integer {
  DType dtype;
  bool negative;
  std::uint64_t low;  ///< The magnitude, in two halves.
  std::uint64_t high;
};

struct Inexact {
  DType dtype;
  double real;
  double imag;
};

using Number = std::variant<Integer, Inexact>;

/// The lanes of a vector type.
struct Numbers {
  std::span<const Number> lanes;
};

/// A struct, as its bytes.
struct Record {
  const void* data;
  std::size_t size;
};

/// Something that no parameter takes. The text completes "got ...".
struct Unusable {
  const char* description;
};

using Argument =
    std::variant<std::monostate, Integer, Inexact, Numbers, Record, Pointer, ArrayView, Unusable>;

template <std::integral T>
constexpr Integer to_integer(T value, DType dtype = dtype_of<T>()) {
  const bool negative = std::is_signed_v<T> && static_cast<std::int64_t>(value) < 0;
  const auto bits = static_cast<std::uint64_t>(+value);
  return {dtype, negative, negative ? 0 - bits : bits, 0};
}

template <class Range>
concept HostRange = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range>;

template <HostRange Range>
ArrayView view_of(Range&& range) {
  using Element = std::remove_reference_t<std::ranges::range_reference_t<Range>>;
  return {.address = reinterpret_cast<std::uintptr_t>(std::ranges::data(range)),
          .count = std::ranges::size(range),
          .last_extent = std::ranges::size(range),
          .dtype = dtype_of<Element>(),
          .read_only = std::is_const_v<Element>};
}

template <HostRange Range>
ArrayView directed(Range&& range, Direction direction) {
  ArrayView view = view_of(range);
  view.direction = direction;
  return view;
}

}  // namespace detail

/// Copies a host range to the device only, whatever the parameter's type says.
template <detail::HostRange Range>
detail::ArrayView in(Range&& range) {
  return detail::directed(range, detail::Direction::in);
}

/// Copies a host range back only: the kernel sees garbage, and must write all of it.
template <detail::HostRange Range>
detail::ArrayView out(Range&& range) {
  return detail::directed(range, detail::Direction::out);
}

/// Copies a host range both ways.
template <detail::HostRange Range>
detail::ArrayView in_out(Range&& range) {
  return detail::directed(range, detail::Direction::in_out);
}

}  // namespace cukiln
