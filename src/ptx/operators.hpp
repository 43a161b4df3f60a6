#pragma once

// The binary operators of constant expressions (ISA 4.5.4 to 4.5.6).

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::ptx {

/// Higher binds tighter, as in C. It is 0 for a token that is no binary operator.
int precedence(const Token& token);

/// Both operands are constants, except that an integer may be added to or taken from a name.
Operand apply_operator(const Token& token, Operand left, const Operand& right);

}  // namespace cukiln::ptx
