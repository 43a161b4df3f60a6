#pragma once

#include <cstddef>
#include <cstdint>

#include "cukiln/export.hpp"

namespace cukiln::tensorrt {

/// TensorRT's `PluginFieldType`, with the same values.
enum class FieldType : std::int32_t {
  float16,
  float32,
  float64,
  int8,
  int16,
  int32,
  character,
  dims,
  unknown,
  bfloat16,
  int64,
  float8,
  int4,
  float4,
};

/// TensorRT's `PluginField`. It owns nothing.
struct Field {
  const char* name = nullptr;
  const void* data = nullptr;
  FieldType type = FieldType::unknown;
  std::int32_t length = 0;  ///< In elements.
};

/// The size of a field's data, or 0 if it is of a type that no plugin here reads.
CUKILN_API std::size_t byte_count(FieldType type, std::int32_t length);

}  // namespace cukiln::tensorrt
