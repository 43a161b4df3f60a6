// PTX has a register for each value. Most values die within their basic block, and letting those
// share a few places keeps a block's warps in the processor's cache.

#include <utility>

#include "cpu/executor/optimizer/passes.hpp"

namespace cukiln::cpu::optimizer {
namespace {

class Layout {
 public:
  Layout(Program& program, const Usage& usage)
      : program_(program), usage_(usage), places_(program), last_use_(program) {
    extend(RegisterFile::line_bytes);  // Slot::none
  }

  /// The place of a slot that is not scratch.
  void settle(Slot& slot) {
    if (places_[slot] == Slot::none) places_[slot] = allocate(info(program_, slot).width);
    slot = places_[slot];
  }

  /// Settles an entry's slot, or says that nothing uses it.
  bool settle_if_used(Slot& slot) {
    if (usage_.of[slot].is_scratch) return false;
    slot = places_[slot];
    return slot != Slot::none;
  }

  void settle_block(std::span<Op> ops) {
    for (const Op& op : ops) for_each_slot(op, [&](Slot slot) { last_use_[slot] = &op; });
    for (Op& op : ops) {
      const Op numbered = op;
      if (!keeps_other_lanes(op)) op.spare_lanes = all_lanes;
      for_each_slot(op, [&](Slot& slot) {
        if (usage_.of[slot].is_scratch && places_[slot] == Slot::none) reuse_place(slot);
        settle(slot);
      });
      for_each_slot(numbered, [&](Slot slot) {
        if (!usage_.of[slot].is_scratch || last_use_[slot] != &op) return;
        if (places_[slot] != Slot::none) vacant(slot).push_back(places_[slot]);
        places_[slot] = Slot::none;
      });
    }
  }

  static void for_each_slot(auto& op, auto visit) {
    for_each_read(op, visit);
    for_each_write(op, visit);
  }

 private:
  bool keeps_other_lanes(const Op& op) const {
    bool keeps = false;
    for_each_write(op, [&](Slot slot) {
      const bool is_temporary = info(program_, slot).kind == SlotInfo::Kind::temporary;
      keeps |= !usage_.of[slot].is_scratch || (op.guard != Slot::none && !is_temporary);
    });
    return keeps;
  }

  std::vector<Slot>& vacant(Slot slot) {
    return vacancies_[static_cast<U8>(info(program_, slot).width)];
  }

  void reuse_place(Slot slot) {
    if (vacant(slot).empty()) return;
    places_[slot] = vacant(slot).back();
    vacant(slot).pop_back();
  }

  Slot allocate(Width width) {
    if (width != Width::predicate) {
      extend(RegisterFile::line_bytes);
      return extend(width == Width::bits32 ? sizeof(Lanes<U32>) : sizeof(Lanes<U64>));
    }
    // Predicates share lines, which keeps the other slots aligned.
    if (next_predicate_ % RegisterFile::line_bytes == 0) {
      next_predicate_ = static_cast<U32>(extend(RegisterFile::line_bytes));
    }
    return Slot{std::exchange(next_predicate_, next_predicate_ + sizeof(Mask))};
  }

  Slot extend(U32 bytes) {
    return Slot{std::exchange(program_.register_bytes, program_.register_bytes + bytes)};
  }

  Program& program_;
  const Usage& usage_;
  BySlot<Slot> places_;
  BySlot<const Op*> last_use_;
  std::array<std::vector<Slot>, 3> vacancies_;
  U32 next_predicate_ = 0;
};

void measure_runs(std::span<Op> block) {
  U32 length = 0;
  for (auto op = block.rbegin(); op != block.rend(); ++op) {
    length = op->flow == Flow::next && op->guard == Slot::none ? length + 1 : 0;
    op->run_length = length;
  }
}

/// Drops the entries whose slots no op uses.
void settle_entries(Layout& layout, auto& entries, auto slot_of) {
  std::size_t kept = 0;
  for (auto entry : entries) {
    if (layout.settle_if_used(slot_of(entry))) entries[kept++] = entry;
  }
  entries.resize(kept);
}

}  // namespace

void lay_out(Program& program) {
  const Usage usage(program);
  Layout layout(program, usage);
  layout.settle(program.frame);
  for (std::size_t first = 0, end = 1; first < program.ops.size(); first = end++) {
    while (!usage.starts_block[end]) ++end;
    const std::span<Op> block = std::span(program.ops).subspan(first, end - first);
    layout.settle_block(block);
    measure_runs(block);
  }
  for (Op& op : program.ops) {
    if (op.meaning == Meaning::access) op.access_number = program.access_count++;
  }

  Presets& presets = program.presets;
  for (Op& op : presets.prologue) {
    Layout::for_each_slot(op, [&](Slot& slot) { layout.settle(slot); });
  }
  const auto own_slot = [](auto& entry) -> Slot& { return entry.slot; };
  const auto values_slot = [](auto& entry) -> Slot& { return entry.value.slot; };
  settle_entries(layout, presets.constants, values_slot);
  settle_entries(layout, presets.parameters, values_slot);
  settle_entries(layout, presets.specials, own_slot);
  settle_entries(layout, presets.block_specials, own_slot);
  settle_entries(layout, presets.tracked, own_slot);
  for (auto& [index, routine] : program.routines) {
    settle_entries(layout, routine.registers, own_slot);
  }
}

}  // namespace cukiln::cpu::optimizer
