#pragma once

// An expression as a kernel around device/elementwise.cuh.

#include "cukiln/op.hpp"

namespace cukiln::operators {

inline constexpr std::string_view walk_parameter = "cukiln_walk";
inline constexpr std::uint32_t elementwise_threads = 256;

/// The whole definition, with a backward operator if there are derivatives.
OpDefinition expand(const ElementwiseDefinition& elementwise);

/// As the generated kernel spells it: "cukiln::float16".
std::string stored_type(DType dtype);

}  // namespace cukiln::operators
