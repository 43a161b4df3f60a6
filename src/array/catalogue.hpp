#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "cukiln/operations.hpp"

namespace cukiln::detail {

inline constexpr std::size_t op_count = static_cast<std::size_t>(Op::astype) + 1;

/// NumPy's name for it.
CUKILN_API const char* name_of(Op op);
CUKILN_API int arity_of(Op op);

/// An operation on operands of known dtypes.
struct Loop {
  std::array<DType, 3> operands;  ///< What each is converted to first.
  DType result;
  std::string_view expression;  ///< C++, with {0} for the first operand.
};

/// Throws ArgumentError if the operation does not take such operands. `wanted` is the dtype that
/// the result will be converted to, and is used for the arithmetic too where that makes sense.
Loop choose_loop(Op op, std::span<const DType> operands, std::optional<DType> wanted);

}  // namespace cukiln::detail
