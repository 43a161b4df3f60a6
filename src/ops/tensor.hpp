#pragma once

#include <optional>
#include <string_view>

#include "cukiln/array.hpp"

namespace cukiln::operators {

struct TensorType {
  DType dtype;
  Shape shape;
};

using TensorTypes = detail::SmallVector<TensorType, 2>;

/// Memory that an operator reads or writes, and does not own.
struct Tensor {
  TensorType type;
  std::uint64_t address = 0;
  /// Host memory is copied to the device that runs the operator, and back before that returns.
  detail::Place place = detail::on_host;
  /// In elements, or empty for C order. Only an elementwise operator's inputs may have any.
  Shape strides = {};
  detail::Buffer* buffer = nullptr;  ///< Set for an Array's memory.
};

/// A dtype that operators take, by NumPy's name.
CUKILN_API std::optional<DType> find_dtype(std::string_view name);

}  // namespace cukiln::operators
