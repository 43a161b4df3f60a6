#pragma once

#include <cstdint>
#include <optional>

#include "cukiln/dtype.hpp"

namespace cukiln::tensorrt {

/// A value of TensorRT's `DataType`.
using DataType = std::int32_t;

/// None for the types that only TensorRT has, such as FP8.
std::optional<DType> find_dtype(DataType type);

// These throw ArgumentError for a type that the other side lacks.
CUKILN_API DType to_dtype(DataType type);
DataType to_data_type(DType dtype);

}  // namespace cukiln::tensorrt
