#pragma once

// The dtypes that operators take: those that every engine has.

#include <span>
#include <string>

#include "ops/tensor.hpp"

namespace cukiln::operators {

/// As a user's kernel spells it: "__half".
std::string_view cuda_type(DType dtype);

/// "float32, float16 or float64".
std::string list_dtypes(std::span<const DType> dtypes);

/// Throws ArgumentError, listing those that there are.
DType require_dtype(std::string_view name);

}  // namespace cukiln::operators
