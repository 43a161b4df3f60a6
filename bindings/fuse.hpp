#pragma once

// `fuse`, which calls a function once with stand-ins that add each operation on them to a formula.

#include "array/formula.hpp"
#include "operands.hpp"

namespace cukiln::python {

bool is_any_traced(Objects objects);

/// Adds a step whose operands are `objects`, of which at least one is traced.
nb::object trace(detail::Formula::Step step, Objects objects);

void bind_fuse(nb::module_& module);

}  // namespace cukiln::python
