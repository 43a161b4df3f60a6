#pragma once

// Converting a number to a parameter's declared type.

#include <cstddef>
#include <string>

#include "cukiln/argument.hpp"

namespace cukiln::detail {

/// Writes a number as `type`. False if it does not fit: rounding to a floating type is the only
/// change allowed.
bool store_number(const Integer& number, DType type, std::byte* out);
bool store_number(const Inexact& number, DType type, std::byte* out);

std::string to_text(const Integer& number);
std::string to_text(const Inexact& number);

/// What fits in `type`: "an integer from 0 to 255".
std::string describe_range(DType type);

}  // namespace cukiln::detail
