#include "cpu/executor/reports/blind_reads.hpp"

#include <algorithm>

#include "support/strings.hpp"

namespace cukiln::cpu {
namespace {

using ptx::Instruction;
using ptx::Operand;
using Kind = Operand::Kind;

bool share_a_register(const Operand& a, const Operand& b) {
  if (a.kind == Kind::reg && b.kind == Kind::reg) return a.index == b.index;
  const Operand& whole = a.kind == Kind::reg ? b : a;
  const Operand& other = a.kind == Kind::reg ? a : b;
  return std::ranges::any_of(whole.elements,
                             [&](const Operand& part) { return share_a_register(part, other); });
}

/// The instructions that compute with what `producer` gives, or store it.
std::vector<const Instruction*> users_of(const Instruction& producer,
                                         const ptx::Function& function) {
  std::vector<const Instruction*> users;
  for (const Instruction& other : function.instructions) {
    for (std::size_t i = 0; i < other.operands.size(); ++i) {
      const bool is_result = i == 0 && other.operands[i].kind != Kind::address;
      if (!is_result && share_a_register(other.operands[i], producer.operands[0]))
        users.push_back(&other);
    }
  }
  return users;
}

/// Whether a load's result is at most repacked and stored.
bool only_copies(const Instruction& load, const ptx::Function& function) {
  if (load.opcode != "ld" || std::ranges::count(load.modifiers, "param") != 0) return false;
  return std::ranges::all_of(users_of(load, function), [](const Instruction* user) {
    return is_one_of(user->opcode, "st mov prmt");
  });
}

bool on_the_same_line(const Instruction& a, const Instruction& b) {
  return a.origin.location.file == b.origin.location.file &&
         a.origin.location.line == b.origin.location.line;
}

/// A load's address, or what that was made from by adding a constant.
const Operand& base_of(const Instruction& load, const ptx::Function& function) {
  const auto offsetting =
      std::ranges::find_if(function.instructions, [&](const Instruction& other) {
        return other.opcode == "add" && other.operands.back().kind == Kind::integer &&
               share_a_register(other.operands[0], load.operands[1]);
      });
  return offsetting != function.instructions.end() ? offsetting->operands[1] : load.operands[1];
}

// A struct is copied by several loads from one base, or by a loop that has no line. A lone load is
// a scalar's.
bool is_piece_of_a_copy(const Instruction& load, const ptx::Function& function) {
  if (!only_copies(load, function)) return false;
  return load.origin.location.line == 0 ||
         std::ranges::any_of(function.instructions, [&](const Instruction& other) {
           return &other != &load && on_the_same_line(other, load) &&
                  only_copies(other, function) &&
                  share_a_register(base_of(other, function), base_of(load, function));
         });
}

/// Whether a load's result is masked, perhaps merged with new bits, and stored where it came from.
bool updates_a_bit_field(const Instruction& load, const ptx::Function& function) {
  const auto sole_user = [&](const Instruction& producer) {
    const std::vector<const Instruction*> users = users_of(producer, function);
    return users.size() == 1 ? users[0] : nullptr;
  };
  const Instruction* step = load.opcode == "ld" ? sole_user(load) : nullptr;
  if (step == nullptr || step->opcode != "and" || step->operands.back().kind != Kind::integer)
    return false;
  step = sole_user(*step);
  if (step != nullptr && step->opcode == "or") step = sole_user(*step);
  return step != nullptr && step->opcode == "st" &&
         step->operands[0].value == load.operands[1].value &&
         share_a_register(step->operands[0], load.operands[1]);
}

BlindRead classify_read(const Frame& frame) {
  const Instruction& read = *frame.instruction;
  if (std::ranges::count(read.modifiers, "exch") != 0 || updates_a_bit_field(read, *frame.function))
    return BlindRead::store;
  return is_piece_of_a_copy(read, *frame.function) ? BlindRead::padding : BlindRead::none;
}

}  // namespace

BlindRead BlindReads::classify(Warp& warp, const Op& op, unsigned lane) {
  const auto [known, is_new] = known_.try_emplace(&op, BlindRead::none);
  if (is_new && op.origin != nullptr)
    known->second = classify_read(backtrace(warp, op, lane).front());
  return known->second;
}

}  // namespace cukiln::cpu
