#pragma once

#include "cukiln/array.hpp"
#include "python.hpp"

namespace cukiln::python {

/// Python's Array. C++ knows a record only by its size, so its NumPy dtype is kept here.
struct PyArray {
  Array array;
  nb::object record_dtype;

  PyArray(Array array, nb::handle numpy_dtype);
  PyArray(PyArray&&) = default;
  ~PyArray();

  nb::object dtype() const;

  /// An array whose elements, if they are records, are of the same kind as this one's.
  PyArray kin(Array other) const { return {std::move(other), record_dtype}; }
};

/// Null if the object is not an Array. Quick.
const PyArray* find_array(PyObject* object);

/// As `nb::cast` does, but quicker. The array does not hold records.
nb::object to_python(Array&& array);

/// `cukiln.asarray`.
nb::object as_array(nb::handle object, nb::handle dtype = nb::none());

/// Another library's array as an Array, or null if it is none, or is in host memory.
nb::object share_device_array(nb::handle object);

/// `object` as an Array. Host values go to the device of `peer`, if there is one.
nb::object as_array_beside(const PyArray* peer, nb::handle object, nb::handle dtype = nb::none());

/// None gives none.
std::optional<DType> to_optional_dtype(nb::handle spelling);
std::optional<Array> to_out(nb::handle out);
std::optional<Shape> to_axes(nb::handle axes);

/// C++ cannot tell two kinds of record apart if they have the same size.
void require_same_records(const char* name, const PyArray& array, nb::handle numpy_dtype);

// The other parts of the array API.

/// The operators of Array and of a traced value.
const PyType_Slot* operator_slots();
void bind_operations(nb::module_& module);
void bind_array_functions(nb::module_& module, nb::class_<PyArray>& array);
void bind_generators(nb::module_& module);
void bind_random(nb::module_& module);

/// Python's or NumPy's number, or none for anything else.
std::optional<Operand> to_number(nb::handle object);

}  // namespace cukiln::python
