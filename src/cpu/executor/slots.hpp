#pragma once

#include <map>
#include <vector>

#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

/// Lays out a program's register file, and notes how its preset slots are to be filled.
class SlotAllocator {
 public:
  explicit SlotAllocator(Program& program);

  Value allocate(Width width);

  /// A slot for use within one instruction. All instructions share the same few.
  Value temporary(Width width);
  bool is_temporary(Value value) const;
  void release_temporaries() { temporaries_in_use_ = {}; }

  Value constant(Width width, U64 bits);
  Value parameter(Width width, U32 offset);
  Value special(const SpecialRegister& source, unsigned axis);

  /// Each thread's carry flag.
  Value carry() const { return carry_; }

 private:
  Slot extend(U32 bytes);

  Program& program_;
  U32 next_predicate_ = 0;
  std::array<std::vector<Slot>, 3> temporaries_;
  std::array<std::size_t, 3> temporaries_in_use_{};
  std::map<std::pair<Width, U64>, Value> constants_;
  Value carry_;
};

}  // namespace cukiln::cpu
