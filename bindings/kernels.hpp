#pragma once

#include "cukiln/kernel.hpp"
#include "python.hpp"
#include "runtime/embedding.hpp"

namespace cukiln::python {

struct PyKernel {
  Kernel kernel;
  nb::object module;  ///< Python's module is the last to go, and unloads without the GIL.
};

}  // namespace cukiln::python
