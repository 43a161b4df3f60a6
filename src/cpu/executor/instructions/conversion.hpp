#pragma once

// The ranges of integer types, for instructions that saturate.

#include "cpu/executor/decoder.hpp"

namespace cukiln::cpu {

constexpr U64 largest(Type type) {
  return ~U64{0} >> (64 - type.bits + (type.is_signed() ? 1 : 0));
}

/// Limits a value of type `from` to those that `to` can hold.
Value clamp_integer(Decoder& d, Value value, Type from, Type to);

}  // namespace cukiln::cpu
