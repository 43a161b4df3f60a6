// Moves between registers, and addresses between spaces (ISA 9.7.9).

#include "cpu/executor/block.hpp"
#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

/// The type of each part when a value of `type` is given as a vector.
Type part_type(Decoder& d, Type type, const Operand& vector) {
  const std::size_t count = vector.elements.size();
  if ((count != 1 && count != 2 && count != 4) || type.bits / count < 8) d.refuse();
  return ptx::b32.with_bits(type.bits / count);
}

Value pack_all(Decoder& d, std::span<const Operand> parts, Type part) {
  if (parts.size() == 1) return d.read(parts[0], part);
  const std::size_t half = parts.size() / 2;
  const Value low = pack_all(d, parts.first(half), part);
  return pack(d, low, pack_all(d, parts.subspan(half), part), part.bits * half);
}

/// All elements are read before any is written, as they may be the same registers.
void move_vector(Decoder& d, std::size_t count) {
  const Type type = whole_slot(d.type());
  const std::vector<Operand>& to = d.operand(0).elements;
  const std::vector<Operand>& from = d.operand(1).elements;
  if (to.size() != count || from.size() != count) d.refuse();
  std::vector<Value> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = d.apply(copy_operation(slot_width(type)), {d.read(from[i], type)});
  }
  for (std::size_t i = 0; i < count; ++i) d.write(to[i], type, values[i]);
}

void decode_mov(Decoder& d) {
  if (const auto vector = d.take_any({"v2", "v4"})) return move_vector(d, 2 << *vector);
  const Type type = d.type();
  const Operand& to = d.operand(0);
  const Operand& from = d.operand(1);
  const Value value = from.kind == Operand::Kind::vector
                          ? pack_all(d, from.elements, part_type(d, type, from))
                          : d.read(from, whole_slot(type));
  if (to.kind != Operand::Kind::vector) return d.write(type, value);

  const Type part = part_type(d, type, to);
  if (part.bits == type.bits) return d.write(to.elements[0], type, value);
  // A part may be written to the register that the whole came from.
  const Value whole = d.apply(copy_operation(value.width), {value});
  for (unsigned i = 0; i < to.elements.size(); ++i) {
    d.write(to.elements[i], part, unpack(d, whole, part.bits, i));
  }
}

void decode_cvta(Decoder& d) {
  const bool from_generic = d.take("to");
  const Space space = d.take_space();
  const Type type = d.integer_type();
  if (space == Space::generic || type.bits != 64) d.refuse();
  const Value address = d.read(1, type);
  const U64 base = window_base(space);
  d.write(type,
          base == 0 ? address : add(d, address, d.constant(type, from_generic ? -base : base)));
}

/// Constant memory has no window, so only its allocation tells.
void find_constants(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    const Region* region = warp.block().regions().find(warp.registers().get<U64>(op.in[0], lane));
    const bool is_constant = region != nullptr && region->kind == MemoryKind::constant;
    warp.registers().fill(op.out[0], Width::predicate, lane_bit[lane], is_constant);
  }
}

void decode_isspacep(Decoder& d) {
  const auto is_in = [](U64 address, U32 space) {
    return space_of(address) == static_cast<Space>(space);
  };
  const Space space = d.take_space();
  if (space == Space::generic) d.refuse();
  if (space == Space::constant) {
    d.emit(find_constants, {d.read(1, ptx::b64)});
    return d.write(ptx::pred, d.result(Width::predicate));
  }
  d.write(ptx::pred, d.apply(lanewise(is_in),
                             {d.read(1, ptx::b64), d.constant(ptx::u32, static_cast<U32>(space))}));
}

constexpr Opcode opcodes[] = {
    {"mov", decode_mov},
    {"cvta", decode_cvta},
    {"isspacep", decode_isspacep},
};

}  // namespace

Opcodes move_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
