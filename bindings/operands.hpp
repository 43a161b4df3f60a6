#pragma once

// Python's objects as the operands of elementwise operations.

#include <forward_list>
#include <optional>
#include <span>
#include <string_view>

#include "arrays.hpp"

namespace cukiln::python {

using Objects = std::span<PyObject* const>;

inline bool is_array_like(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) ||
         nb::hasattr(object, "__dlpack__") || nb::hasattr(object, "__cuda_array_interface__");
}

/// A call's objects as operands, with the Arrays that had to be made for some of them.
class Operands {
 public:
  /// Host values go to the device of the first Array, or else of `out`.
  explicit Operands(Objects objects, nb::handle out = Py_None) {
    for (PyObject* object : objects) {
      if (const PyArray* array = find_array(object)) {
        operands_.push_back(array->array);
      } else if (const std::optional<Operand> number = to_number(object)) {
        operands_.push_back(*number);
      } else if (is_array_like(object)) {
        operands_.push_back(convert(object, objects, out));
      } else {
        unusable_ = object;
      }
    }
  }

  bool are_usable() const { return !unusable_; }

  std::span<const Operand> checked(std::string_view name) const {
    if (are_usable()) return operands_;
    fail<ArgumentError>("{} takes arrays and numbers, but got {}", name, class_of(unusable_));
  }

 private:
  const Array& convert(nb::handle object, Objects all, nb::handle out) {
    const PyArray* peer = nullptr;
    for (PyObject* other : all) peer = peer != nullptr ? peer : find_array(other);
    if (peer == nullptr) peer = find_array(out.ptr());
    return nb::cast<const PyArray&>(made_.emplace_front(as_array_beside(peer, object))).array;
  }

  detail::SmallVector<Operand, 3> operands_;
  std::forward_list<nb::object> made_;
  nb::handle unusable_;
};

}  // namespace cukiln::python
