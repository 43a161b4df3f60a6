#include "cpu/executor/optimizer/passes.hpp"

namespace cukiln::cpu {
namespace optimizer {
namespace {

/// Calls `visit` with each number of an op that lanes may be sent to.
void for_each_target(Program& program, auto visit) {
  for (Op& op : program.ops) {
    if (op.flow == Flow::branch) visit(op.immediate);
  }
  for (std::vector<U32>& table : program.jump_tables) {
    for (U32& target : table) visit(target);
  }
  for (auto& [index, routine] : program.routines) visit(routine.entry);
}

std::vector<bool> find_block_starts(Program& program) {
  std::vector<bool> starts(program.ops.size() + 1);
  for_each_target(program, [&](std::size_t target) { starts[target] = true; });
  for (std::size_t i = 0; i < program.ops.size(); ++i) {
    if (program.ops[i].flow != Flow::next) starts[i + 1] = true;
    // Other lanes run between the arrival of some and the use of their operands.
    if (program.ops[i].flow == Flow::collective) starts[i] = true;
  }
  return starts;
}

}  // namespace

Usage::Usage(Program& program) : starts_block(find_block_starts(program)), of(program) {
  using Kind = SlotInfo::Kind;
  for (U32 number = 0; number < program.slots.size(); ++number) {
    of[Slot{number}].is_scratch = program.slots[number].kind <= Kind::temporary;
  }
  BySlot<std::size_t> defined_in(program);
  std::size_t block = 1;
  for (std::size_t i = 0; i < program.ops.size(); ++i) {
    const Op& op = program.ops[i];
    if (starts_block[i]) ++block;
    for_each_read(op, [&](Slot slot) {
      ++of[slot].reads;
      if (defined_in[slot] != block) of[slot].is_scratch = false;
    });
    for_each_write(op, [&](Slot slot) {
      ++of[slot].writes;
      // A guarded write keeps some lanes' old values, but a temporary's readers share its guard.
      if (op.guard == Slot::none || info(program, slot).kind == Kind::temporary) {
        defined_in[slot] = block;
      }
      if (defined_in[slot] != block) of[slot].is_scratch = false;
    });
  }
}

void erase(Program& program, const std::vector<bool>& is_erased) {
  std::vector<U32> new_numbers(program.ops.size());
  U32 kept = 0;
  for (std::size_t i = 0; i < program.ops.size(); ++i) {
    new_numbers[i] = kept;
    if (!is_erased[i]) program.ops[kept++] = program.ops[i];
  }
  program.ops.resize(kept);
  for_each_target(program, [&](auto& target) { target = new_numbers[target]; });
}

}  // namespace optimizer

Program optimize(Program program, Rows rows) {
  optimizer::remove_unused(program);
  optimizer::hoist_constants(program);
  optimizer::fuse_pairs(program);
  optimizer::choose_shortcuts(program, rows);
  optimizer::lay_out(program);
  return program;
}

}  // namespace cukiln::cpu
