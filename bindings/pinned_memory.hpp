#pragma once

#include "python.hpp"

namespace cukiln::python {

/// Page-locked host memory: new as a NumPy array, or the caller's own for a time.
void bind_pinned_memory(nb::module_& module);

}  // namespace cukiln::python
