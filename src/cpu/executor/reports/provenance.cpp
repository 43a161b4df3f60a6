#include "cpu/executor/reports/provenance.hpp"

#include <algorithm>
#include <set>

#include "support/strings.hpp"

namespace cukiln::cpu {
namespace {

using ptx::Instruction;
using ptx::Operand;
using Kind = Operand::Kind;

bool holds_register(const Operand& operand, U32 index) {
  if (operand.kind == Kind::reg) return operand.index == index;
  return operand.kind != Kind::address &&
         std::ranges::any_of(operand.elements, [&](const Operand& element) {
           return holds_register(element, index);
         });
}

bool names_variable(const Operand& address) {
  return address.kind == Kind::address && address.elements[0].kind == Kind::variable;
}

/// Follows every assignment of a register, whatever the flow of control.
class Tracer {
 public:
  explicit Tracer(const Backtrace& frames) : frames_(frames) {}

  std::vector<Root> trace(const Operand& base) && {
    pending_.push_back({0, &base});
    while (!pending_.empty() && !is_lost_) {
      const auto [depth, operand] = pending_.back();
      pending_.pop_back();
      follow(depth, *operand);
    }
    if (is_lost_) roots_.clear();
    return std::move(roots_);
  }

 private:
  struct Lead {
    std::size_t depth;
    const Operand* operand;
  };

  void follow(std::size_t depth, const Operand& operand) {
    if (operand.kind == Kind::module_variable)
      roots_.push_back({Root::Kind::variable, operand.index});
    if (operand.kind != Kind::reg || !seen_.emplace(depth, operand.index).second) return;
    for (const Instruction& instruction : frames_[depth].function->instructions) {
      if (instruction.operands.size() >= 2 &&
          holds_register(instruction.operands[0], operand.index)) {
        follow_assignment(depth, instruction);
      }
    }
  }

  // A product, a shift or a widened integer is an offset, and ends the trail.
  void follow_assignment(std::size_t depth, const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    if (is_one_of(instruction.opcode, "mov cvta add sub and or selp")) {
      for (const Operand& source : std::span(operands).subspan(1))
        pending_.push_back({depth, &source});
    } else if (instruction.opcode == "mad") {
      pending_.push_back({depth, &operands.back()});
    } else if (instruction.opcode == "ld" && names_variable(operands[1])) {
      follow_parameter(depth, operands[1].elements[0].index, operands[1].value);
    } else if (is_one_of(instruction.opcode, "ld ldu atom call")) {
      is_lost_ |= instruction.types.empty() || instruction.types[0].bits == 64;
    }
  }

  void follow_parameter(std::size_t depth, U32 variable, U64 offset) {
    const ptx::Function& function = *frames_[depth].function;
    const U32 position = variable - function.result_count;
    if (position >= function.parameter_count) {
      is_lost_ = true;
    } else if (function.is_kernel) {
      roots_.push_back({Root::Kind::parameter, position, offset});
    } else {
      const Operand* argument = depth + 1 < frames_.size()
                                    ? find_argument(frames_[depth + 1], position, offset)
                                    : nullptr;
      if (argument != nullptr) pending_.push_back({depth + 1, argument});
      is_lost_ |= argument == nullptr;
    }
  }

  /// What the caller stored in a call's argument.
  static const Operand* find_argument(const Frame& caller, U32 position, U64 offset) {
    const std::vector<Operand>& operands = caller.instruction->operands;
    const auto list = std::find_if(operands.rbegin(), operands.rend(), [](const Operand& operand) {
      return operand.kind == Kind::list;
    });
    if (list == operands.rend() || position >= list->elements.size()) return nullptr;
    const Operand& argument = list->elements[position];
    if (argument.kind != Kind::variable) return &argument;
    for (const Instruction& store : caller.function->instructions) {
      if (store.opcode == "st" && names_variable(store.operands[0]) &&
          store.operands[0].elements[0].index == argument.index &&
          store.operands[0].value == offset) {
        return &store.operands[1];
      }
    }
    return nullptr;
  }

  const Backtrace& frames_;
  std::vector<Lead> pending_;
  std::set<std::pair<std::size_t, U32>> seen_;
  std::vector<Root> roots_;
  bool is_lost_ = false;
};

}  // namespace

std::vector<Root> trace_address(const Backtrace& frames) {
  if (frames.empty()) return {};
  const std::vector<Operand>& operands = frames.front().instruction->operands;
  // An asynchronous copy has two addresses, of which the global one is the last.
  const auto address = std::find_if(operands.rbegin(), operands.rend(), [](const Operand& operand) {
    return operand.kind == Kind::address;
  });
  return address != operands.rend() ? Tracer(frames).trace(address->elements[0])
                                    : std::vector<Root>();
}

}  // namespace cukiln::cpu
