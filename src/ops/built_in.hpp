#pragma once

// The operators behind `cukiln::ops`.

#include "cukiln/op.hpp"

namespace cukiln::operators {

/// Its inputs are `x`, and perhaps `bias`.
CUKILN_API const Op& gelu(bool has_bias, ops::Approximate approximate);

/// Its input is `x`, and its attribute `scalar`.
CUKILN_API const Op& add_scalar();

}  // namespace cukiln::operators
