#pragma once

#include "dlpack_abi.hpp"
#include "views.hpp"

namespace cukiln::python {

/// Throws ArgumentError for a device or a dtype that no kernel here can use.
detail::ArrayView view_tensor(const dlpack::Tensor& tensor);

/// Takes an array through `__dlpack__`. A GPU array is ready in the order of `stream`.
Borrowed borrow_dlpack(nb::handle object, std::uintptr_t stream);

/// The result of `__dlpack_device__`.
nb::tuple dlpack_device(const Array& array);

/// A capsule that shares the array's memory.
nb::object to_dlpack(const Array& array, bool versioned, bool is_copy);

}  // namespace cukiln::python
