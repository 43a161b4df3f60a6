#pragma once

#include <array>
#include <forward_list>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "python_kernels/kinds.hpp"

namespace cukiln::python {

/// Throws ArgumentError for an argument of a Python kernel. `names` need not reach that far.
[[noreturn]] void refuse_argument(std::string_view kernel, std::span<const std::string> names,
                                  std::size_t position, std::string_view complaint);

/// The arguments of one call to a Python kernel, read once into their kinds and the parameters of
/// the generated C++. A usual call, on numbers, Arrays and tensors, stays off the heap.
///
/// A number or a record is one parameter, a tuple is those of its items, and any other object is
/// none. An array is a pointer and then a struct of 64-bit integers: its shape and, unless it is
/// C-contiguous, its strides and the offset of its first element from the pointer, in bytes.
class Call {
 public:
  /// Throws ArgumentError for an array or a number that no kernel can take.
  Call(std::string_view kernel, std::span<const std::string> names,
       std::span<PyObject* const> objects);

  std::span<const ValueKind> kinds() const { return kinds_; }
  std::span<detail::Argument> parameters() { return parameters_; }

  /// The position of the argument that a parameter comes from.
  std::size_t origin_of(std::size_t parameter) const;

  /// For the pointer to a strided device array, the range of its bytes relative to that.
  std::optional<std::pair<std::int64_t, std::int64_t>> reach_of(std::size_t parameter) const;

  /// Uninitialised memory that lasts as long as the call.
  template <class T>
  T* allocate(std::size_t count) {
    return static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
  }

 private:
  /// The lengths of an array's axes, and the steps along them in units of `unit` bytes.
  struct Axes {
    std::span<const std::int64_t> shape;
    const std::int64_t* strides;  ///< May be null if the array is C-contiguous.
    std::int64_t unit = 1;
  };

  void add(PyObject* object);
  void add_uncommon(nb::handle object);
  void add_tuple(nb::handle tuple);
  void add_python_number(const detail::Argument& number);
  void add_numpy_scalar(nb::handle scalar);
  void add_directed(const Directed& directed);
  void add_tensor(nb::handle tensor);
  void add_borrowed(Borrowed array);
  void add_array(const detail::ArrayView& view, Axes axes, nb::handle numpy_dtype);
  void add_strided(detail::ArrayView view, Axes axes, ValueKind& kind);

  std::array<std::byte, 4096> room_;  // Left uninitialised for speed.
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<ValueKind> kinds_{&memory_};
  std::pmr::vector<detail::Argument> parameters_{&memory_};
  std::span<std::size_t> ends_;  ///< For each argument, where its parameters end.

  Arguments scalars_{{}};
  TensorReader tensors_;
  std::forward_list<Borrowed> borrowed_;
  std::forward_list<nb::object> dtypes_;
};

}  // namespace cukiln::python
