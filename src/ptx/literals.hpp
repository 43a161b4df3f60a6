#pragma once

#include <string>

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::ptx {

/// The value of a number token (ISA 4.5). Throws CompileError if it is malformed.
Operand number_value(const Token& token);

/// The text of a string token, with its escapes undone.
std::string string_value(std::string_view quoted);

}  // namespace cukiln::ptx
