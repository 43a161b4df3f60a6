#pragma once

#include <string_view>

#include "compiler/build.hpp"
#include "compiler/compiler.hpp"
#include "compiler/sources.hpp"

// Compiles a source and finds out what is in it. These do the work of Program's members.
namespace cukiln::compiler {

Image compile_kernels(Build& build, const Sources& sources);
Image compile_instance(Build& build, const Sources& sources, std::string_view expression);
Variable find_variable(Build& build, const Sources& sources, std::string_view name);

}  // namespace cukiln::compiler
