#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/object.hpp"

namespace cukiln::compiler {

/// Compiles NVVM IR to PTX, with whatever it calls of libdevice. Throws CompileError.
Object run_nvvm(const Object& ir, const std::vector<std::string>& options);

/// PTX that defines those of `functions` that libdevice has.
Object compile_libdevice(std::span<const std::string> functions,
                         const std::vector<std::string>& options);

}  // namespace cukiln::compiler
