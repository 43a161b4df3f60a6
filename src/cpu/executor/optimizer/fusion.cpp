#include <algorithm>

#include "cpu/executor/instructions/float_pairs.hpp"
#include "cpu/executor/instructions/linear.hpp"
#include "cpu/executor/optimizer/passes.hpp"

namespace cukiln::cpu::optimizer {
namespace {

std::optional<Operation> combined(Meaning first, Meaning second, std::size_t position,
                                  Width width) {
  using enum Meaning;
  if (second == shift_left && (first == widen_signed || first == widen_unsigned)) {
    return widening_and_left_shift(first == widen_signed);
  }
  if (second != add) return float_pair(first, second, position);
  switch (first) {
    case multiply: return multiplication_and_addition(width);
    case shift_left: return left_shift_and_addition(width);
    case multiply_wide_signed: return wide_multiplication_and_addition(true);
    case multiply_wide_unsigned: return wide_multiplication_and_addition(false);
    default: return std::nullopt;
  }
}

/// One op that does what both do, where `first` gives `second` its input at `position`.
std::optional<Op> fuse(Op first, const Op& second, std::size_t position, Width width) {
  first.out = second.out;
  if (second.meaning == Meaning::copy || second.meaning == Meaning::negation) {
    first.immediate ^= second.immediate ^ (second.meaning == Meaning::negation ? all_lanes : 0);
    if (first.meaning == Meaning::copy && first.immediate != 0) first.meaning = Meaning::pure;
    return first;
  }
  const std::optional<Operation> operation =
      combined(first.meaning, second.meaning, position, width);
  if (!operation) return std::nullopt;
  first.handler = operation->handler;
  first.shortcut = operation->shortcut;
  first.meaning = operation->meaning;
  first.immediate = second.immediate;
  auto* next = std::ranges::find(first.in, Slot::none);
  for (std::size_t i = 0; next != first.in.begin() + operation->arity; ++i) {
    if (i != position) *next++ = second.in[i];
  }
  return first;
}

/// Such an op often serves several arrays, and repeating it for each costs less than its dispatch.
bool scales_index(const Op& op) {
  return op.meaning == Meaning::multiply_wide_signed ||
         op.meaning == Meaning::multiply_wide_unsigned;
}

}  // namespace

void fuse_pairs(Program& program) {
  const Usage usage(program);
  BySlot<std::size_t> last_writer(program);

  // The first of a pair moves down to the second, so what it reads must not change in between.
  const auto can_absorb = [&](Slot slot, const Op& second) {
    const Usage::Counts counts = usage.of[slot];
    if (!counts.is_scratch || counts.writes != 1) return false;
    const Op& first = program.ops[last_writer[slot]];
    if (counts.reads != 1 && !(scales_index(first) && second.meaning == Meaning::add)) return false;
    bool can_move =
        first.is_pure() && first.guard == second.guard && first.guard_flip == second.guard_flip;
    for_each_read(first, [&](Slot input) { can_move &= last_writer[input] <= last_writer[slot]; });
    return can_move;
  };

  for (std::size_t i = 0; i < program.ops.size(); ++i) {
    Op& op = program.ops[i];
    for (std::size_t position = 0; op.is_pure() && position < op.in.size(); ++position) {
      const Slot slot = op.in[position];
      if (!can_absorb(slot, op)) continue;
      const std::optional<Op> fused =
          fuse(program.ops[last_writer[slot]], op, position, info(program, slot).width);
      if (!fused) continue;
      op = *fused;
      break;
    }
    for_each_write(op, [&](Slot slot) { last_writer[slot] = i; });
  }
  remove_unused(program);
}

}  // namespace cukiln::cpu::optimizer
