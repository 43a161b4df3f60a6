#pragma once

#include <algorithm>
#include <optional>

#include "driver/api.hpp"

namespace cukiln::cpu {

/// A CUDA array. Its rows lie packed in an allocation whose address no program is told.
struct CudaArray {
  /// Refuses a descriptor that a GPU would.
  explicit CudaArray(const driver::ArrayDescriptor& descriptor);

  std::size_t row_bytes() const { return descriptor.width * element_bytes; }
  std::size_t rows() const { return std::max<std::size_t>(descriptor.height, 1); }
  std::size_t slices() const { return std::max<std::size_t>(descriptor.depth, 1); }
  std::size_t bytes() const { return row_bytes() * rows() * slices(); }

  const driver::ArrayDescriptor descriptor;
  const std::size_t element_bytes;
  driver::Address address = 0;
};

/// The value of a device attribute that bounds an extent of arrays; nothing for any other.
std::optional<int> array_limit(driver::DeviceAttribute which);

}  // namespace cukiln::cpu
