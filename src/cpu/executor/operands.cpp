// The decoder's reading and writing of operands (ISA 6).

#include "cpu/executor/decoder.hpp"
#include "cpu/executor/globals.hpp"
#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using Kind = Operand::Kind;

/// A literal's bits as a slot holds them.
U64 extend_literal(U64 bits, Type type) {
  if (type.is_predicate()) return bits != 0 ? 1 : 0;
  const unsigned unused = 64 - type.bits;
  const U64 extended =
      type.is_signed() ? static_cast<S64>(bits << unused) >> unused : bits << unused >> unused;
  return type.bits == 64 ? extended : static_cast<U32>(extended);
}

}  // namespace

Type Decoder::register_type(const Operand& reg) const {
  if (reg.kind == Kind::special) reject(format("needs a declared register, not {}", reg.name));
  if (reg.kind != Kind::reg || reg.value != 0) reject("needs a register");
  const Type type = function_.registers[reg.index];
  if (type.bits > 64 || !reg.name.empty()) refuse();
  return type;
}

Value Decoder::register_value(const Operand& reg) const {
  const Width width = slot_width(register_type(reg));
  return {routine_.registers[reg.index].slot, width};
}

Value Decoder::read(const Operand& source, Type type) {
  if (source.negated && !type.is_predicate()) reject("negates what is not a predicate");
  Value value;
  if (const std::optional<U64> bits = literal_bits(source, type)) {
    return constant(type, extend_literal(*bits, type) ^ (source.negated ? 1 : 0));
  } else if (source.kind == Kind::special) {
    value = read_special_register(*this, source.name);
  } else if (source.kind == Kind::variable || source.kind == Kind::module_variable) {
    value = variable_address(source, type);
  } else if (source.kind == Kind::function) {
    value = constant(ptx::b64, function_address(source.index));
  } else {
    value = register_value(source);
  }

  // An operand may be wider than the instruction's type (ISA 9.4.1).
  if (value.width == Width::bits64 && slot_width(type) == Width::bits32) {
    value = low_word(*this, value);
  }
  if (value.width != slot_width(type)) reject("has an operand of the wrong size");
  if (source.negated) return logical_not(*this, value);
  return extend_to_slot(*this, value, type);
}

void Decoder::write(const Operand& destination, Type type, Value value) {
  if (destination.kind == Kind::sink) return;
  const Value reg = register_value(destination);
  if (reg.width == Width::bits64 && value.width == Width::bits32) value = widen(*this, value, type);
  copy(value, reg);
}

Space Decoder::space_of_variable(const Operand& name, Space otherwise) const {
  if (name.kind == Kind::module_variable) return program_.module->variables[name.index].space;
  if (name.kind != Kind::variable) return otherwise;
  // Only a kernel's own parameters are in a space apart. Those of calls are in the frames.
  const bool of_kernel = function_.is_kernel && name.index < function_.parameter_count;
  return of_kernel ? Space::parameter : Space::local;
}

Value Decoder::variable_address(const Operand& name, Type type) {
  if (name.kind == Kind::module_variable) {
    const std::optional<U64> address = addresses_[name.index];
    if (!address) {
      reject(
          format("uses '{}', which is not defined", program_.module->variables[name.index].name));
    }
    return constant(type, *address + name.value);
  }
  if (space_of_variable(name, Space::local) == Space::parameter) {
    return constant(type, program_.parameters[name.index].offset + name.value);
  }
  const Address place = frame_address(frame_range(name));
  const Value address = add(*this, place.base, constant(ptx::u32, place.offset + name.value));
  return type.bits == 64 ? widen(*this, address, ptx::u32) : address;
}

FrameRange Decoder::frame_range(const Operand& variable) const {
  if (space_of_variable(variable, Space::generic) != Space::local) reject("needs a parameter");
  return frame_ranges_[variable.index];
}

Address Decoder::frame_address(FrameRange range) const {
  return {Space::local, {program_.frame, Width::bits32}, range.offset};
}

Address Decoder::address(const Operand& memory, Space space) {
  if (memory.kind != Kind::address || memory.elements.size() != 1) reject("needs an address");
  const Operand& base = memory.elements[0];
  if (space == Space::parameter && !function_.is_kernel) space = Space::local;
  space = space_of_variable(base, space);
  if (base.kind == Kind::variable && space == Space::local) {
    Address place = frame_address(frame_range(base));
    place.offset += memory.value;
    return place;
  }
  if (has_window(space)) return {space, read(base, ptx::u32), memory.value};
  return {space, read(base, ptx::b64), memory.value};
}

}  // namespace cukiln::cpu
