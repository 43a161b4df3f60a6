#pragma once

// The operators behind `cukiln::ops`.

#include "cukiln/op.hpp"

namespace cukiln::operators {

/// Its inputs are `x`, and perhaps `bias`.
CUKILN_API const Op& gelu(bool has_bias, ops::Approximate approximate);

/// Its input is `x`, and its attribute `scalar`.
CUKILN_API const Op& add_scalar();

/// Whether one of those above, or its gradient, has this name.
bool is_built_in(std::string_view name);

}  // namespace cukiln::operators
