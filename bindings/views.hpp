#pragma once

// Reading other libraries' arrays.

#include <memory>
#include <optional>

#include "cukiln/array.hpp"
#include "python.hpp"

namespace cukiln::python {

/// Another library's array, with what keeps its memory alive.
struct Borrowed {
  detail::ArrayView view;
  Shape shape;
  std::shared_ptr<void> owner;
  nb::object numpy_dtype = {};  ///< Set where the library gives one, to keep a record's fields.
};

/// Sets a view's counts and layout. `strides` may be null; `unit` is the stride of one element.
template <class Extent>
void measure(detail::ArrayView& view, int ndim, const Extent* shape, const Extent* strides,
             std::int64_t unit) {
  std::int64_t count = 1;
  bool c_order = true;
  for (int axis = ndim; axis-- > 0;) {
    c_order &= strides == nullptr || shape[axis] == 1 || strides[axis] == count * unit;
    count *= shape[axis];
  }
  view.count = count;
  view.last_extent = ndim == 0 ? 1 : shape[ndim - 1];
  if (c_order || count == 0) return;

  bool fortran_order = true;
  for (int axis = 0; axis < ndim; unit *= shape[axis++]) {
    fortran_order &= shape[axis] == 1 || strides[axis] == unit;
  }
  view.layout = fortran_order ? detail::Layout::transposed : detail::Layout::strided;
}

/// Holds a reference that any thread may drop, even during shutdown.
std::shared_ptr<void> share(nb::handle object);

/// Runs a producer's clean-up under the GIL, or not at all if Python is gone.
template <class Work>
void clean_up_in_python(Work&& work) {
  if (!nb::is_alive() || Py_IsInitialized() == 0) return;
  taking_gil([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    work();
    PyGILState_Release(state);
  });
}

/// Through `__cuda_array_interface__`, or none if the object does not offer it.
std::optional<Borrowed> borrow_cuda_array(nb::handle object);

}  // namespace cukiln::python
