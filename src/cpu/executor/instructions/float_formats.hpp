#pragma once

// Floating-point modifiers and formats, as steps before and after the operation itself. This is
// what keeps the number of handlers small.

#include "cpu/executor/decoder.hpp"
#include "cpu/executor/instructions/halves.hpp"

namespace cukiln::cpu {

constexpr unsigned element_count(Type type) { return type.is_pair ? 2 : 1; }

Rounding take_rounding(Decoder& d);

/// Applies an operation on floats or doubles with the host's rounding mode set.
Value apply_rounded(Decoder& d, Rounding rounding, const Operation& operation,
                    std::span<const Value> inputs);

/// One element of a floating-point operand as `on_floats` wants it: a half becomes a double.
Value read_float(Decoder& d, std::size_t position, Type type, unsigned element, bool flushes);

/// Rounds a double to the bits of one element of the half type `type`.
Value narrow_to_half(Decoder& d, Value value, Type type, Rounding rounding);

/// `.ftz`, for one element in its own format.
Value flush_subnormal(Decoder& d, Value value, Type type);

/// Takes `.sat` or `.relu`, and applies it to a value in the form that `read_float` gives.
struct Clamping {
  explicit Clamping(Decoder& d) : saturates(d.take("sat")), rectifies(d.take("relu")) {}
  Value apply(Decoder& d, Value value, Type type) const;

  bool saturates;
  bool rectifies;
};

}  // namespace cukiln::cpu
