// Guesses which slots will be uniform or affine across a warp. Shortcuts check at run time, so a
// wrong guess, as after a divergent branch or an overflow, costs only time. What must hold is that
// each writer of a tracked slot takes a shortcut, and so keeps the slot's form true.

#include <utility>

#include "cpu/executor/optimizer/passes.hpp"
#include "cpu/executor/warp.hpp"

namespace cukiln::cpu::optimizer {
namespace {

enum class Shape : U8 { uniform, affine, varying };

Shape shape_of(const Presets::Special& special, Rows rows) {
  using enum SpecialRegister::Varies;
  if (special.source->varies == by_lane) return Shape::affine;
  if (special.source->varies != by_thread_index) return Shape::uniform;
  if (rows == Rows::split_warps) return Shape::varying;
  return special.axis == 0 ? Shape::affine : Shape::uniform;
}

class Shapes {
 public:
  Shapes(Program& program, const Usage& usage, Rows rows)
      : program_(program), shapes_(program), readers_(program) {
    for (const std::vector<Op>* ops : {&program.presets.prologue, &program.ops}) {
      for (const Op& op : *ops) {
        for_each_input(op, [&](Slot slot) { readers_[slot].push_back(&op); });
        stale_.push_back(&op);
      }
    }
    for (U32 number = 1; number < program.slots.size(); ++number) {
      const SlotInfo slot = program.slots[number];
      const bool is_written = is_constant(slot) || usage.of[Slot{number}].writes != 0;
      if (!is_written) widen(Slot{number}, Shape::varying);
    }
    for (const Presets::Special& special : program.presets.specials) {
      widen(special.slot, shape_of(special, rows));
    }
    exclude_saved_registers(program, usage);

    while (!stale_.empty()) {
      const Op& op = *stale_.back();
      stale_.pop_back();
      for_each_write(op, [&](Slot slot) { widen(slot, of_result(op)); });
    }
  }

  /// A predicate has a shape, for the selections that it decides, but never a form.
  bool is_tracked(Slot slot) const {
    return shapes_[slot] != Shape::varying && !is_predicate(slot);
  }
  bool is_predicate(Slot slot) const { return info(program_, slot).width == Width::predicate; }

  Shape of_result(const Op& op) const {
    if (!op.is_pure() || op.shortcut == nullptr) return Shape::varying;
    Shape shape = Shape::uniform;
    for_each_input(op, [&](Slot slot) { shape = std::max(shape, shapes_[slot]); });
    if (shape != Shape::affine) return shape;
    if (op.meaning < Meaning::linear) return Shape::varying;
    return op.meaning == Meaning::sign || is_predicate(op.out[0]) ? Shape::uniform : shape;
  }

 private:
  // A recursive call saves and restores these lane by lane.
  void exclude_saved_registers(Program& program, const Usage& usage) {
    for (const auto& [index, routine] : program.routines) {
      if (index == program.kernel) continue;
      for (const auto [slot, width] : routine.registers) {
        if (usage.of[slot].is_scratch || is_constant(info(program, slot))) continue;
        widen(slot, Shape::varying);
      }
    }
  }

  void widen(Slot slot, Shape shape) {
    if (shape <= shapes_[slot]) return;
    shapes_[slot] = shape;
    stale_.insert(stale_.end(), readers_[slot].begin(), readers_[slot].end());
  }

  Program& program_;
  BySlot<Shape> shapes_;
  BySlot<std::vector<const Op*>> readers_;
  std::vector<const Op*> stale_;
};

/// Which ops lead straight to one that ends the launch, and so run once at most.
std::vector<bool> find_doomed(const Program& program, const Usage& usage) {
  std::vector<bool> is_doomed(program.ops.size() + 1);
  for (std::size_t i = program.ops.size(); i-- != 0;) {
    is_doomed[i] = program.ops[i].is_fatal || (is_doomed[i + 1] && !usage.starts_block[i + 1]);
    if (program.ops[i].guard != Slot::none || program.ops[i].flow != Flow::next)
      is_doomed[i] = false;
  }
  return is_doomed;
}

void spread_and_run(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned input : LanesOf{op.unspread_inputs}) warp.registers().spread(op.in[input]);
  op.general(warp, op, lanes);
}

/// Spares the writers of an op's inputs from spreading them for its sake.
void spread_own_inputs(Op& op, const Shapes& shapes) {
  for (std::size_t i = 0; i < op.in.size(); ++i) {
    if (op.in[i] != Slot::none && shapes.is_tracked(op.in[i])) op.unspread_inputs |= 1U << i;
  }
  op.general = std::exchange(op.handler, spread_and_run);
}

}  // namespace

void choose_shortcuts(Program& program, Rows rows) {
  const Usage usage(program);
  const Shapes shapes(program, usage, rows);
  const std::vector<bool> is_doomed = find_doomed(program, usage);
  const auto takes_shortcut = [&](const Op& op) {
    if (op.meaning == Meaning::access) return op.shortcut != nullptr && shapes.is_tracked(op.in[0]);
    if (shapes.of_result(op) == Shape::varying) return false;
    return shapes.is_tracked(op.out[0]) || shapes.is_predicate(op.out[0]);
  };

  BySlot<bool> needs_lanes(program);
  BySlot<bool> needs_form(program);
  for (Op& op : program.ops) {
    if (is_doomed[&op - program.ops.data()] && !(op.is_pure() && takes_shortcut(op))) {
      spread_own_inputs(op, shapes);
      continue;
    }
    if (takes_shortcut(op)) op.general = std::exchange(op.handler, op.shortcut);
    for (std::size_t i = 0; i < op.in.size(); ++i) {
      const bool reads_form =
          op.general != nullptr && (op.is_pure() || i == 0) && !shapes.is_predicate(op.in[i]);
      (reads_form ? needs_form : needs_lanes)[op.in[i]] = true;
    }
  }

  for (Op& op : program.ops) op.spreads = needs_lanes[op.out[0]];
  for (Presets::Special& special : program.presets.block_specials) {
    special.spreads = needs_lanes[special.slot];
  }
  for (U32 number = 1; number < program.slots.size(); ++number) {
    const auto [width, kind] = program.slots[number];
    if (kind == SlotInfo::Kind::launch_constant && needs_form[Slot{number}]) {
      program.presets.tracked.push_back({Slot{number}, width});
    }
  }
}

}  // namespace cukiln::cpu::optimizer
