// The decoder's walk over a function, and the ops that it emits. Operands are in operands.cpp.

#include "cpu/executor/decoder.hpp"

#include <algorithm>

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/linear.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::cpu {
namespace {

bool mentions(const Operand& operand, const Operand& reg) {
  return (operand.kind == Operand::Kind::reg && operand.index == reg.index) ||
         std::ranges::any_of(operand.elements,
                             [&](const Operand& element) { return mentions(element, reg); });
}

/// As in " at kernel.cu:3", or nothing if the PTX does not say.
std::string outermost_line(const ptx::Module& module, ptx::Origin origin) {
  while (origin.inlined_at) origin = module.inlined_calls[*origin.inlined_at];
  const auto file = module.files.find(origin.location.file);
  if (origin.location.line == 0 || file == module.files.end()) return "";
  const std::string& path = file->second;
  return format(" at {}:{}", path.substr(path.find_last_of("/\\") + 1), origin.location.line);
}

}  // namespace

Decoder::Decoder(Program& program, SlotAllocator& slots, const VariableAddresses& addresses,
                 U32 function)
    : program_(program),
      slots_(slots),
      addresses_(addresses),
      function_(program.module->functions[function]) {}

Routine Decoder::decode() && {
  routine_.entry = program_.ops.size();
  for (const Type type : function_.registers) {
    routine_.registers.push_back(slots_.declared(slot_width(type)));
  }
  const std::size_t first_table = program_.jump_tables.size();

  // The entry and the final return have no text of their own, so their errors point at the header.
  ptx::Instruction header;
  header.spelling = function_.name;
  header.line = function_.line;
  begin(&header);
  lay_out_frame();
  emit_entry(*this);

  std::vector<U32> starts;
  for (const ptx::Instruction& instruction : function_.instructions) {
    starts.push_back(program_.ops.size());
    decode_instruction(instruction);
    for (Op& op : std::span(program_.ops).subspan(starts.back())) op.origin = &instruction;
  }
  starts.push_back(program_.ops.size());
  begin(&header);
  emit_return(*this);

  for (const std::size_t branch : branches_) {
    program_.ops[branch].immediate = starts[program_.ops[branch].immediate];
  }
  for (std::vector<U32>& table : std::span(program_.jump_tables).subspan(first_table)) {
    for (U32& target : table) target = starts[target];
  }
  return std::move(routine_);
}

// Parameters come first and `.local` variables last, so that overrunning those leaves the frame.
void Decoder::lay_out_frame() {
  const std::size_t first = function_.is_kernel ? function_.parameter_count : 0;
  frame_ranges_.resize(function_.variables.size());
  for (const Space space : {Space::parameter, Space::local}) {
    for (std::size_t i = first; i < frame_ranges_.size(); ++i) {
      const ptx::Variable& variable = function_.variables[i];
      if (variable.space == space)
        frame_ranges_[i] = extend_frame(variable.size, variable.alignment);
    }
  }
  if (function_.is_kernel) return;
  const auto parameters = frame_ranges_.begin() + function_.result_count;
  routine_.interface = {{frame_ranges_.begin(), parameters},
                        {parameters, parameters + function_.parameter_count}};
}

FrameRange Decoder::extend_frame(U64 size, U32 alignment) {
  const U64 offset = align_up(routine_.frame_bytes, alignment);
  if (offset + size > max_local_bytes) {
    reject(format("needs more than {} bytes of local memory", max_local_bytes));
  }
  program_.has_thread_state = true;
  routine_.frame_bytes = offset + size;
  routine_.frame_alignment = std::max(routine_.frame_alignment, alignment);
  return {static_cast<U32>(offset), static_cast<U32>(size)};
}

void Decoder::begin(const ptx::Instruction* instruction) {
  instruction_ = instruction;
  untaken_modifiers_.assign(instruction->modifiers.begin(), instruction->modifiers.end());
  types_taken_ = operands_taken_ = 0;
  guard_ = Slot::none;
  guard_flip_ = 0;
  if (!instruction->guard) return;

  const Operand& guard = *instruction->guard;
  Value predicate = register_value(guard);
  if (predicate.width != Width::predicate) reject("has a guard that is not a predicate");
  if (!instruction->operands.empty() && mentions(instruction->operands[0], guard)) {
    // All of the instruction's ops must see the guard as it was before the first.
    predicate = apply(copy_operation(Width::predicate), {predicate});
  }
  guard_ = predicate.slot;
  guard_flip_ = guard.negated ? all_lanes : 0;
}

void Decoder::decode_instruction(const ptx::Instruction& instruction) {
  begin(&instruction);
  const DecodeFunction decode = find_opcode(instruction.opcode);
  if (decode == nullptr) refuse();
  decode(*this);
  if (!untaken_modifiers_.empty() || types_taken_ != instruction.types.size()) refuse();
  if (operands_taken_ != operand_count()) reject("has too many operands");
}

bool Decoder::has(std::string_view modifier) const {
  return std::ranges::count(untaken_modifiers_, modifier) != 0;
}

bool Decoder::take(std::string_view modifier) {
  return std::erase(untaken_modifiers_, modifier) != 0;
}

std::optional<std::size_t> Decoder::take_any(std::initializer_list<std::string_view> modifiers) {
  for (std::size_t position = 0; position < modifiers.size(); ++position) {
    if (take(modifiers.begin()[position])) return position;
  }
  return std::nullopt;
}

std::size_t Decoder::take_one(std::initializer_list<std::string_view> modifiers) {
  const std::optional<std::size_t> position = take_any(modifiers);
  if (!position) refuse();
  return *position;
}

Space Decoder::take_space() {
  for (const std::string& modifier : instruction_->modifiers) {
    const std::optional<Space> space = ptx::space_named(modifier);
    if (space && take(modifier)) return *space;
  }
  return Space::generic;
}

Type Decoder::type(std::size_t position) {
  if (position >= instruction_->types.size()) refuse();
  const Type type = instruction_->types[position];
  if (type.bits > 64 || type.kind == Type::Kind::opaque) refuse();
  types_taken_ = std::max(types_taken_, position + 1);
  return type;
}

Type Decoder::integer_type(std::size_t position) {
  if (!type(position).is_integer()) refuse();
  return type(position);
}

const Operand& Decoder::operand(std::size_t position) {
  if (position >= operand_count()) reject("has too few operands");
  operands_taken_ = std::max(operands_taken_, position + 1);
  return instruction_->operands[position];
}

U64 Decoder::literal(std::size_t position) {
  if (operand(position).kind != Operand::Kind::integer) reject("needs an integer constant");
  return operand(position).value;
}

void Decoder::refuse() const {
  const std::string& name = instruction_->opcode;
  const char* feature = is_one_of(name, "tex tld4 txq istypep")          ? "textures"
                        : is_one_of(name, "suld sust sured suq")         ? "surfaces"
                        : is_one_of(name, "wmma mma ldmatrix movmatrix") ? "tensor cores"
                                                                         : nullptr;
  if (feature == nullptr) reject("is not supported on the CPU device, or is not valid PTX");
  reject(format("is not supported on the CPU device, which has no {}", feature));
}

void Decoder::reject(std::string_view problem) const {
  const ptx::Module& module = *program_.module;
  ptx::reject(
      instruction_->line,
      format("in kernel {}{}, '{}' {}", module.functions[program_.kernel].name,
             outermost_line(module, instruction_->origin), instruction_->spelling, problem));
}

Op& Decoder::emit(Handler handler, std::initializer_list<Value> inputs, Flow flow) {
  Op& op = program_.ops.emplace_back();
  op.handler = handler;
  op.flow = flow;
  op.guard = guard_;
  op.guard_flip = guard_flip_;
  std::ranges::transform(inputs, op.in.begin(), &Value::slot);
  return op;
}

Value Decoder::result(Width width, std::size_t position) {
  const Value value = slots_.temporary(width);
  program_.ops.back().out.at(position) = value.slot;
  return value;
}

Value Decoder::apply(const Operation& operation, std::span<const Value> inputs) {
  // Whatever types the text combines, no handler gets a slot of another width than it reads.
  if (!std::ranges::equal(inputs, std::span(operation.inputs).first(operation.arity), {},
                          &Value::width)) {
    refuse();
  }
  Op& op = emit(operation.handler);
  op.meaning = operation.meaning;
  op.shortcut = operation.shortcut;
  std::ranges::transform(inputs, op.in.begin(), &Value::slot);
  return result(operation.result);
}

void Decoder::copy(Value from, Value to) {
  if (from.width != to.width) reject("has a result of the wrong size");
  if (slots_.is_temporary(from)) {
    // If the last op made the value, it can as well put it in its place.
    std::array<Slot, 4>& results = program_.ops.back().out;
    if (const auto made = std::ranges::find(results, from.slot); made != results.end()) {
      *made = to.slot;
      return;
    }
  }
  apply(copy_operation(from.width), {from});
  program_.ops.back().out[0] = to.slot;
}

void Decoder::branch_to(const Operand& label) {
  if (label.kind != Operand::Kind::label) reject("needs a label");
  branches_.push_back(program_.ops.size());
  emit(nullptr, {}, Flow::branch).immediate = label.index;
}

U32 Decoder::jump_table(const Operand& list) {
  if (list.kind != Operand::Kind::label_list) reject("needs a list of branch targets");
  std::vector<U32>& table = program_.jump_tables.emplace_back();
  for (const Operand& label : function_.label_lists[list.index]) {
    if (label.kind != Operand::Kind::label) reject("has a target that is not a label");
    table.push_back(label.index);
  }
  return program_.jump_tables.size() - 1;
}

}  // namespace cukiln::cpu
