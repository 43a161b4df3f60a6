#pragma once

// Operations that several families build on. Those that take no type go by their operands' width.

#include "cpu/executor/instructions/linear.hpp"

namespace cukiln::cpu {

Value add(Decoder& d, Value a, Value b);
Value subtract(Decoder& d, Value a, Value b);
Value minimum(Decoder& d, Type type, Value a, Value b);
Value maximum(Decoder& d, Type type, Value a, Value b);
Value distance(Decoder& d, Type type, Value a, Value b);
Value select(Decoder& d, Value condition, Value if_true, Value if_false);

// These four work on predicates too.
Value logical_and(Decoder& d, Value a, Value b);
Value logical_or(Decoder& d, Value a, Value b);
Value logical_xor(Decoder& d, Value a, Value b);
Value logical_not(Decoder& d, Value a);

/// Makes the bits above a narrow value its sign or zeros, as `type` says.
Value extend_to_slot(Decoder& d, Value value, Type type);

/// From 32 bits to 64, with the sign if `type` has one.
Value widen(Decoder& d, Value value, Type type);
Value low_word(Decoder& d, Value value);

/// Part `index` of a value that is made of parts of `bits` bits, the lowest first.
Value unpack(Decoder& d, Value whole, unsigned bits, unsigned index);

/// Puts `high` above the `bits` bits of `low`. The unused bits of both must be zero.
Value pack(Decoder& d, Value low, Value high, unsigned bits);

}  // namespace cukiln::cpu
