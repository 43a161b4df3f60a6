#pragma once

#include "python.hpp"

namespace cukiln::python {

void bind_graphs(nb::module_& module);

/// Has the graph that this thread is recording, if any, keep an object alive.
void keep_if_recording(nb::handle object);

}  // namespace cukiln::python
