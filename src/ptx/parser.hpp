#pragma once

#include <string_view>

#include "ptx/syntax.hpp"

namespace cukiln::ptx {

/// Parses a module. Throws CompileError, with the line, if it is malformed. Any opcode is accepted:
/// whether an instruction means anything is for its consumer to say.
Module parse(std::string_view text);

}  // namespace cukiln::ptx
