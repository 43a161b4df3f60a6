#pragma once

// An Array's memory, for the array layer and the bindings.

#include "cukiln/array.hpp"

namespace cukiln::detail {

/// Sets a view's counts and layout. `strides` may be null; `unit` is the stride of one element.
template <class Extent>
void measure(ArrayView& view, int ndim, const Extent* shape, const Extent* strides,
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
  view.layout = fortran_order ? Layout::transposed : Layout::strided;
}

/// The strides of a contiguous array whose elements take `unit` each.
CUKILN_API Shape dense_strides(const Shape& shape, std::int64_t unit);

/// `empty`, on any device.
Array allocate_array(DeviceState& device, Shape shape, DType dtype);

/// Throws LaunchError if this thread is recording a graph, and such a copy cannot be part of one.
void require_recordable(const Array& array, const void* host, Wait wait, bool is_upload);

// These two take a contiguous array in device memory that is not empty.
void upload_bytes(const Array& array, const void* from, Wait wait);
void download_bytes(const Array& array, void* to, Wait wait);

/// An array over another library's memory, which `owner` keeps alive until our work on it is done.
/// With no `strides`, it is contiguous.
CUKILN_API Array borrow_array(const ArrayView& memory, Shape shape, const Shape& strides,
                              std::shared_ptr<void> owner);

/// An array over an address on the current device. Dropping it drops `owner` and waits for nothing.
CUKILN_API Array wrap_address(Pointer start, Shape shape, const Shape& strides, DType dtype,
                              std::shared_ptr<void> owner);

}  // namespace cukiln::detail
