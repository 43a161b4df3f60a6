#pragma once

#include <string_view>

#include "cukiln/array.hpp"

namespace cukiln::detail {

/// As `require_writable`, for a write that can be a copy, and so may go to constant memory.
void require_assignable(std::string_view name, const Array& array);

}  // namespace cukiln::detail
