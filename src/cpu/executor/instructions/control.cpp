// Branches, calls and exits (ISA 9.7.12, 7).

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/warp.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::Status;

void decode_bra(Decoder& d) {
  d.take("uni");
  d.branch_to(d.operand(0));
}

void jump_through_table(Warp& warp, const Op& op, Mask lanes) {
  const std::vector<U32>& table = warp.program().jump_tables[op.immediate];
  for (const unsigned lane : LanesOf{lanes}) {
    const U32 index = warp.registers().get<U32>(op.in[0], lane);
    if (index >= table.size()) {
      warp.trap(op, lane, Status::invalid_pc,
                format("a jump to entry {} of a table of {}", index, table.size()));
    }
    warp.go_to(&warp.program().ops[table[index]], lane_bit[lane]);
  }
}

void decode_brx(Decoder& d) {
  d.take_one({"idx"});
  d.take("uni");
  const U32 table = d.jump_table(d.operand(1));
  d.emit(jump_through_table, {d.read(0, ptx::u32)}, Flow::jump).immediate = table;
}

void call(Warp& warp, const Op& op, Mask lanes) {
  const Program& program = warp.program();
  RegisterFile& registers = warp.registers();
  for (const unsigned lane : LanesOf{lanes}) {
    const U64 address = registers.get<U64>(op.in[0], lane);
    const U64 index = function_index(address);
    const auto found = program.routines.find(static_cast<U32>(index));
    if (found == program.routines.end() || found->first != index || index == program.kernel) {
      warp.trap(op, lane, Status::invalid_pc,
                format("a call to {:#x}, which is not a device function of this module", address));
    }
    const Routine& callee = found->second;
    CallStack& stack = warp.stack(lane);
    if (!stack.push(callee, program.call_sites[op.immediate], op, registers, lane)) {
      warp.trap(op, lane, Status::hardware_stack_error,
                format("stack overflow: calls need more than {} bytes", max_local_bytes));
    }
    warp.go_to(&program.ops[callee.entry], lane_bit[lane]);
    registers.set(program.frame, lane, stack.frame());
  }
}

void return_to_caller(Warp& warp, const Op& /*op*/, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    CallStack& stack = warp.stack(lane);
    warp.go_to(&stack.pop(warp.registers(), lane) + 1, lane_bit[lane]);
    warp.registers().set(warp.program().frame, lane, stack.frame());
  }
}

// All arguments and results travel through the frames. These two move the ones that hand-written
// PTX keeps in registers.

Type passed_type(Decoder& d, const Operand& value) {
  if (value.kind == Operand::Kind::float32) return ptx::f32;
  if (value.kind == Operand::Kind::float64 || value.kind == Operand::Kind::integer) return ptx::b64;
  if (d.register_type(value).is_predicate()) d.refuse();
  return d.register_type(value);
}

void spill(Decoder& d, const Operand& value, FrameRange range) {
  const Type type = passed_type(d, value);
  emit_store(d, d.frame_address(range), type, d.read(value, type));
}

void reload(Decoder& d, const Operand& value, FrameRange range) {
  const Type type = passed_type(d, value);
  d.write(value, type, emit_load(d, d.frame_address(range), type));
}

bool is_in_frame(const Operand& value) { return value.kind == Operand::Kind::variable; }

std::vector<FrameRange> place_in_frame(Decoder& d, std::span<const Operand> values) {
  std::vector<FrameRange> ranges;
  for (const Operand& value : values) {
    const unsigned bytes = is_in_frame(value) ? 0 : passed_type(d, value).bytes();
    ranges.push_back(is_in_frame(value) ? d.frame_range(value) : d.extend_frame(bytes, bytes));
  }
  return ranges;
}

/// `call (results), target, (arguments), prototype`, where all but the target are optional.
void decode_call(Decoder& d) {
  d.take("uni");
  std::size_t next = 0;
  const auto take_list = [&]() -> std::span<const Operand> {
    if (next == d.operand_count() || d.operand(next).kind != Operand::Kind::list) return {};
    return d.operand(next++).elements;
  };
  const std::span<const Operand> results = take_list();
  const Operand& target = d.operand(next++);
  const std::span<const Operand> arguments = take_list();
  if (next < d.operand_count()) d.operand(next);

  const Interface site{place_in_frame(d, results), place_in_frame(d, arguments)};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_in_frame(arguments[i])) spill(d, arguments[i], site.parameters[i]);
  }

  Program& program = d.program();
  const bool is_direct = target.kind == Operand::Kind::function;
  const ptx::Function* callee = is_direct ? &program.module->functions[target.index] : nullptr;
  if (is_direct && callee->parameter_count != arguments.size()) {
    d.reject(format("passes the wrong number of arguments to {}", callee->name));
  }
  if (is_direct && !callee->is_defined) {
    emit_system_call(d, callee->name, site);
  } else {
    d.emit(call, {d.read(target, ptx::b64)}, Flow::jump).immediate = program.call_sites.size();
    program.call_sites.push_back(site);
    program.has_thread_state = true;
  }

  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!is_in_frame(results[i])) reload(d, results[i], site.results[i]);
  }
}

void decode_ret(Decoder& d) {
  d.take("uni");
  emit_return(d);
}

void decode_exit(Decoder& d) { d.emit(nullptr, {}, Flow::exit); }

void decode_trap(Decoder& d) {
  d.emit([](Warp& warp, const Op& op, Mask lanes) {
    warp.trap(op, first_lane(lanes), Status::launch_failed, "the kernel executed a trap");
  });
}

// A sleep may be as short as zero (ISA, `nanosleep`). What its user wants is that others get to
// run.
void decode_nanosleep(Decoder& d) {
  d.read(0, d.integer_type());
  d.emit([](Warp& warp, const Op& op, Mask /*lanes*/) { warp.note_polling(op); });
}

/// There is no performance monitor to tell.
void decode_pmevent(Decoder& d) {
  d.take("mask");
  d.read(0, ptx::u32);
}

constexpr Opcode opcodes[] = {
    {"pmevent", decode_pmevent}, {"bra", decode_bra},    {"brx", decode_brx},
    {"call", decode_call},       {"ret", decode_ret},    {"exit", decode_exit},
    {"trap", decode_trap},       {"brkpt", decode_trap}, {"nanosleep", decode_nanosleep},
};

}  // namespace

Opcodes control_opcodes() { return opcodes; }

void emit_entry(Decoder& decoder) {
  const ptx::Function& function = decoder.function();
  const std::vector<FrameRange>& parameters = decoder.interface().parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::optional<Operand>& reg = function.variables[function.result_count + i].reg;
    if (reg) reload(decoder, *reg, parameters[i]);
  }
}

void emit_return(Decoder& decoder) {
  const ptx::Function& function = decoder.function();
  if (function.is_kernel) return decode_exit(decoder);
  for (std::size_t i = 0; i < function.result_count; ++i) {
    const std::optional<Operand>& reg = function.variables[i].reg;
    if (reg) spill(decoder, *reg, decoder.interface().results[i]);
  }
  decoder.emit(return_to_caller, {}, Flow::jump);
}

}  // namespace cukiln::cpu
