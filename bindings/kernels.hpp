#pragma once

#include "cukiln/kernel.hpp"
#include "python.hpp"
#include "runtime/embedding.hpp"

namespace cukiln::python {

struct PyKernel {
  nb::object module;  ///< First, so that it is the last to go: it unloads without the GIL.
  Kernel kernel;
  nb::object spare = {};  ///< The launcher that `kernel[...]` gave last.
};

}  // namespace cukiln::python
