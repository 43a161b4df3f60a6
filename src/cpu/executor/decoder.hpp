#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cpu/executor/program.hpp"
#include "cpu/executor/slots.hpp"

namespace cukiln::cpu {

using ptx::Operand;
using ptx::Type;

/// For each variable of a module, its address in its own space, if it has one.
using VariableAddresses = std::vector<std::optional<U64>>;

/// A handler that gives one value, with the widths of the slots that it uses.
struct Operation {
  Handler handler;
  Width result;
  U8 arity;
  std::array<Width, 5> inputs;
  Meaning meaning = Meaning::pure;
  Handler shortcut = nullptr;
};

/// Where a memory access goes. The base has 32 bits in a space with a window, and otherwise 64.
struct Address {
  Space space;
  Value base;
  U64 offset;
};

constexpr Width slot_width(Type type) {
  if (type.is_predicate()) return Width::predicate;
  return type.bits == 64 ? Width::bits64 : Width::bits32;
}

/// The type that fills `type`'s slot. Reading with it saves extending a narrow value when the high
/// bits cannot affect the result.
constexpr Type whole_slot(Type type) {
  return type.is_predicate() || type.bits >= 32 ? type : type.with_bits(32);
}

/// Lowers one function to ops. The instruction families do their work through it: they take the
/// modifiers that they know, read operands, apply operations and write results. An instruction that
/// is left with a part untaken is refused, so nothing is ever silently ignored.
class Decoder {
 public:
  Decoder(Program& program, SlotAllocator& slots, const VariableAddresses& addresses, U32 function);

  Routine decode() &&;

  // The parts of the current instruction.

  const std::string& opcode() const { return instruction_->opcode; }
  bool has(std::string_view modifier) const;
  bool take(std::string_view modifier);

  /// The position in `modifiers` of the first that the instruction has.
  std::optional<std::size_t> take_any(std::initializer_list<std::string_view> modifiers);
  std::size_t take_one(std::initializer_list<std::string_view> modifiers);
  Space take_space();

  Type type(std::size_t position = 0);
  Type integer_type(std::size_t position = 0);
  std::size_t operand_count() const { return instruction_->operands.size(); }
  const Operand& operand(std::size_t position);
  U64 literal(std::size_t position);

  /// Refuses the instruction as unsupported, or as malformed with the reason.
  [[noreturn]] void refuse() const;
  [[noreturn]] void reject(std::string_view problem) const;

  // Operands.

  /// A narrow integer arrives extended to 32 bits as its type says, and a half with zeros.
  Value read(const Operand& source, Type type);
  Value read(std::size_t position, Type type) { return read(operand(position), type); }

  /// Stores a result, which may not be used afterwards. For a register that is wider than `type`,
  /// the value must already be extended to 32 bits.
  void write(const Operand& destination, Type type, Value value);
  void write(Type type, Value value) { write(operand(0), type, value); }

  /// Where a memory operand points, for an instruction that names `space`.
  Address address(const Operand& memory, Space space);

  /// The space that a variable is in, or `otherwise` for any other operand.
  Space space_of_variable(const Operand& name, Space otherwise) const;

  Value constant(Type type, U64 bits) { return slots_.constant(slot_width(type), bits); }

  // Ops.

  Value apply(const Operation& operation, std::span<const Value> inputs);
  Value apply(const Operation& operation, std::initializer_list<Value> inputs) {
    return apply(operation, std::span(inputs));
  }
  void copy(Value from, Value to);

  /// Appends an op with the instruction's guard. The reference lasts until the next one.
  Op& emit(Handler handler, std::initializer_list<Value> inputs = {}, Flow flow = Flow::next);

  /// Gives the last op a result.
  Value result(Width width, std::size_t position = 0);

  // Control flow and calls.

  void branch_to(const Operand& label);
  U32 jump_table(const Operand& list);
  FrameRange frame_range(const Operand& variable) const;
  FrameRange extend_frame(U64 size, U32 alignment);
  Address frame_address(FrameRange range) const;

  Program& program() { return program_; }
  SlotAllocator& slots() { return slots_; }
  const ptx::Function& function() const { return function_; }
  const Interface& interface() const { return routine_.interface; }
  Type register_type(const Operand& reg) const;

 private:
  void lay_out_frame();
  void decode_instruction(const ptx::Instruction& instruction);
  void begin(const ptx::Instruction* instruction);
  Value register_value(const Operand& reg) const;
  Value variable_address(const Operand& name, Type type);

  Program& program_;
  SlotAllocator& slots_;
  const VariableAddresses& addresses_;
  const ptx::Function& function_;

  Routine routine_;
  std::vector<FrameRange> frame_ranges_;  ///< For each of the function's variables.
  std::vector<std::size_t> branches_;     ///< Ops whose targets are still instruction numbers.

  const ptx::Instruction* instruction_ = nullptr;
  std::vector<std::string_view> untaken_modifiers_;
  std::size_t types_taken_ = 0;
  std::size_t operands_taken_ = 0;
  Slot guard_ = Slot::none;
  Mask guard_flip_ = 0;
};

}  // namespace cukiln::cpu
