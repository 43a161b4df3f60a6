#pragma once

#include <string_view>

#include "compiler/build.hpp"
#include "compiler/compiler.hpp"
#include "compiler/sources.hpp"

// Compiles a source and finds out what is in it. These do the work of Unit's members.
namespace cukiln::compiler {

Image compile_kernels(Build& build, const Sources& sources);
Image compile_instance(Build& build, const Sources& sources, std::string_view expression);
std::optional<Variable> find_variable(Build& build, std::string_view name);

/// Fills in the variables of an instance, from PTX that has it and all that it is linked with.
void list_variables(CompiledKernel& kernel, std::string_view ptx);

/// Throws CompileError for an instance that could not share its module's variables.
[[noreturn]] void refuse_instance(const Signature& kernel, std::string_view reason);

}  // namespace cukiln::compiler
