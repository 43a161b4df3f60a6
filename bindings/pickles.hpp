#pragma once

#include "cukiln/kernel.hpp"
#include "python.hpp"

namespace cukiln::python {

/// Hands the pickling of the classes that are bound by now to `cukiln._pickles`.
void bind_pickles(nb::module_& module);

/// A launcher's `__reduce__`. `mode` is "plain", "cooperative", or "forall" if the grid is in
/// threads.
nb::object reduce_launcher(nb::handle kernel, const LaunchConfig& config, const char* mode);

}  // namespace cukiln::python
