#pragma once

// Python's spellings of source and of how to compile it. `what` names the value in an error.

#include "cukiln/compile_options.hpp"
#include "python.hpp"

namespace cukiln::python {

/// From str or bytes.
std::string to_text(nb::handle value, const char* what);
std::filesystem::path to_path(nb::handle value, const char* what);

/// Anything iterable but a str, whose letters are never what was meant.
nb::handle require_list(nb::handle values, const char* what);

CompileOptions to_options(nb::handle options, nb::handle include_dirs, nb::handle headers,
                          nb::handle name);

}  // namespace cukiln::python
