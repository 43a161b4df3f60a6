#pragma once

#include "ptx/lexer.hpp"
#include "ptx/scopes.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::ptx {

/// How deep scopes, brackets and expressions may nest, which bounds the parser's recursion.
inline constexpr unsigned max_nesting = 64;

/// Parses an operand of an instruction or initialiser. Names that `scopes` (which may be null)
/// does not know are left unresolved. Parentheses make a list only `in_call`.
Operand parse_operand(Lexer& lexer, Scopes* scopes, bool in_call = false);

/// Parses an integer constant expression (ISA 4.5) that is at most `limit`.
std::uint64_t parse_integer(Lexer& lexer, std::uint64_t limit);

}  // namespace cukiln::ptx
