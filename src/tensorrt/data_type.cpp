#include "tensorrt/data_type.hpp"

#include <array>
#include <utility>

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::tensorrt {
namespace {

constexpr std::array<std::pair<DataType, DType>, 8> pairs{{
    {0, dtype_of<float>()},
    {1, float16},
    {2, dtype_of<std::int8_t>()},
    {3, dtype_of<std::int32_t>()},
    {4, dtype_of<bool>()},
    {5, dtype_of<std::uint8_t>()},
    {7, bfloat16},
    {8, dtype_of<std::int64_t>()},
}};

}  // namespace

std::optional<DType> find_dtype(DataType type) {
  for (const auto& [theirs, ours] : pairs) {
    if (theirs == type) return ours;
  }
  return std::nullopt;
}

DType to_dtype(DataType type) {
  if (const auto dtype = find_dtype(type)) return *dtype;
  fail<ArgumentError>(
      "TensorRT's DataType {} is not supported: no float of 8 or 4 bits is, nor INT4", type);
}

DataType to_data_type(DType dtype) {
  for (const auto& [theirs, ours] : pairs) {
    if (ours == dtype) return theirs;
  }
  fail<ArgumentError>("TensorRT has no tensors of {}", dtype.name());
}

}  // namespace cukiln::tensorrt
