#pragma once

#include "cpu/executor/globals.hpp"
#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

/// Decodes the module's function `kernel` and all that it can call. Throws CompileError.
Program decode_kernel(const ptx::Module& module, const Globals& globals, U32 kernel);

}  // namespace cukiln::cpu
