#pragma once

// Converting a number to a parameter's declared type.

#include <cstddef>
#include <string>

#include "cukiln/argument.hpp"

namespace cukiln::detail {

inline bool is_whole(DType type) {
  return type.kind == DType::Kind::integer || type.kind == DType::Kind::unsigned_integer ||
         type.kind == DType::Kind::boolean;
}

/// Writes a number as `type`. False if it does not fit: rounding to a floating type is the only
/// change allowed.
CUKILN_API bool store_number(const Integer& number, DType type, std::byte* out);
CUKILN_API bool store_number(const Inexact& number, DType type, std::byte* out);

CUKILN_API std::string to_text(const Integer& number);
CUKILN_API std::string to_text(const Inexact& number);

/// What fits in `type`: "an integer from 0 to 255".
CUKILN_API std::string describe_range(DType type);

}  // namespace cukiln::detail
