#pragma once

// Reading other libraries' arrays.

#include <memory>
#include <optional>

#include "python.hpp"
#include "runtime/array.hpp"

namespace cukiln::python {

/// Another library's array, with what keeps its memory alive.
struct Borrowed {
  detail::ArrayView view;
  Shape shape;
  std::shared_ptr<void> owner;
  Shape strides = {};           ///< In bytes, or none if it is contiguous.
  nb::object numpy_dtype = {};  ///< Set where the library gives one, to keep a record's fields.
};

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

/// Through `__cuda_array_interface__`, or none if the object does not offer it, or DLPack is safer.
std::optional<Borrowed> borrow_cuda_array(nb::handle object);

}  // namespace cukiln::python
