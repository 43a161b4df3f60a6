#pragma once

// Correct code reads memory that nothing has written, in a few ways that the checks must allow.

#include <map>

#include "cpu/executor/reports/backtrace.hpp"

namespace cukiln::cpu {

enum class BlindRead {
  none,     ///< The value matters.
  padding,  ///< A piece of a copy of a struct. It is harmless if the struct has been written.
  store,    ///< Part of a store: an atomic exchange, or the update of a bit-field.
};

/// How far padding can lie behind the member that it follows.
inline constexpr U64 longest_padding = 63;

/// Judges loads and atomics by the code around them. That is slow, so it remembers.
class BlindReads {
 public:
  BlindRead classify(Warp& warp, const Op& op, unsigned lane);

 private:
  std::map<const Op*, BlindRead> known_;
};

}  // namespace cukiln::cpu
