#pragma once

#include <map>

#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

/// Numbers a program's slots, and notes how the preset ones are to be filled.
class SlotAllocator {
 public:
  explicit SlotAllocator(Program& program);

  Value declared(Width width) { return add(width, SlotInfo::Kind::declared); }
  Value temporary(Width width) { return add(width, SlotInfo::Kind::temporary); }
  bool is_temporary(Value value) const;

  Value constant(Width width, U64 bits);
  Value parameter(Width width, U32 offset);
  Value special(const SpecialRegister& source, unsigned axis);

  /// Each thread's carry flag.
  Value carry() const { return carry_; }

 private:
  Value add(Width width, SlotInfo::Kind kind);

  Program& program_;
  std::map<std::pair<Width, U64>, Value> constants_;
  std::map<std::pair<Width, U32>, Value> parameters_;
  Value carry_;
};

}  // namespace cukiln::cpu
