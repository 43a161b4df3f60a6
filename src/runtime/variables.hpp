#pragma once

#include "cukiln/array.hpp"

namespace cukiln::detail {

/// Whether the array lies in a `__constant__` variable, which copies may write but kernels may not.
CUKILN_API bool is_in_constant_memory(const Array& array);

}  // namespace cukiln::detail
