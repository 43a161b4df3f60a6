#pragma once

#include "python.hpp"

namespace cukiln::python {

/// The private side of `cukiln.engines.tensorrt`.
void bind_tensorrt(nb::module_& module);

}  // namespace cukiln::python
