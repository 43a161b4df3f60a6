#pragma once

// Declarations of variables (ISA 5.4).

#include "ptx/lexer.hpp"
#include "ptx/scopes.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::ptx {

/// What stands between a declaration's state space and its names.
struct Specifiers {
  Type type;
  unsigned width = 1;  ///< From `.v2` or `.v4`.
  std::uint32_t alignment = 1;
};

Specifiers parse_specifiers(Lexer& lexer);

/// Parses a name with its dimensions and initial value. `scopes` may be null.
Variable parse_variable(Lexer& lexer, Scopes* scopes, Space space, const Specifiers& specifiers);

}  // namespace cukiln::ptx
