#pragma once

// The optimiser's passes, in the order in which they run, and what they share.

#include "cpu/executor/optimizer/optimizer.hpp"

namespace cukiln::cpu::optimizer {

/// Removes the pure ops whose results nothing reads.
void remove_unused(Program& program);

/// Moves the ops that give a thread the same value in every block to the prologue.
void hoist_constants(Program& program);

/// Makes one op of two, where the first feeds the second.
void fuse_pairs(Program& program);

/// Switches to their shortcuts the ops whose inputs are likely to be uniform or affine.
void choose_shortcuts(Program& program, Rows rows);

/// Gives slots their places in the register file, and ops their runs.
void lay_out(Program& program);

/// A table with an entry for each of a program's slots.
template <class T>
class BySlot {
 public:
  explicit BySlot(const Program& program) : entries_(program.slots.size()) {}

  T& operator[](Slot slot) { return entries_[static_cast<U32>(slot)].value; }
  const T& operator[](Slot slot) const { return entries_[static_cast<U32>(slot)].value; }

 private:
  struct Entry {  // Which keeps std::vector<bool> out of it.
    T value;
  };
  std::vector<Entry> entries_;
};

inline SlotInfo& info(Program& program, Slot slot) { return program.slots[static_cast<U32>(slot)]; }

inline bool is_constant(SlotInfo slot) { return slot.kind >= SlotInfo::Kind::launch_constant; }

void for_each_input(auto& op, auto visit) {
  for (auto& slot : op.in) {
    if (slot != Slot::none) visit(slot);
  }
}

void for_each_read(auto& op, auto visit) {
  for_each_input(op, visit);
  if (op.guard != Slot::none) visit(op.guard);
}

void for_each_write(auto& op, auto visit) {
  for (auto& slot : op.out) {
    if (slot != Slot::none) visit(slot);
  }
}

/// How a program uses its slots, by basic block: a stretch of ops that lanes enter only at the
/// start and cannot pause within, so no other lanes of the warp run meanwhile.
struct Usage {
  explicit Usage(Program& program);

  struct Counts {
    U32 reads = 0;
    U32 writes = 0;
    bool is_scratch = false;  ///< No value of it outlasts a basic block.
  };

  std::vector<bool> starts_block;  ///< For each op, and for the end.
  BySlot<Counts> of;
};

/// Removes ops. Whatever led to one leads to the next that stays.
void erase(Program& program, const std::vector<bool>& is_erased);

}  // namespace cukiln::cpu::optimizer
