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
};

}  // namespace cukiln::python
