// Loads and stores (ISA 9.7.9).

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/transfers.hpp"
#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {
namespace {

Op& emit_transfer(Decoder& d, Transfer transfer, const Address& address, Strength strength) {
  const bool moves_blocks = strength == Strength::weak && address.space != Space::local;
  Op& op = emit_access(d, moves_blocks ? transfer.usual : transfer.indivisible, address);
  op.strength = strength;
  if (moves_blocks) op.shortcut = transfer.shortcut;
  return op;
}

void note_polling(Warp& warp, const Op& op, Mask /*lanes*/) { warp.note_polling(op); }

/// The registers that an access moves: one, or the elements of a vector.
std::span<const Operand> take_elements(Decoder& d, const Operand& data) {
  const std::size_t count = d.take("v4") ? 4 : d.take("v2") ? 2 : 1;
  const bool is_vector = data.kind == Operand::Kind::vector;
  const auto elements = is_vector ? std::span(data.elements) : std::span(&data, 1);
  if (d.take("v8") || d.type().is_predicate() || count * d.type().bytes() > 16) d.refuse();
  if (elements.size() != count) d.reject("has a vector of the wrong length");
  return elements;
}

/// A whole word of the kernel's parameters is the same all through a launch, so it needs no load.
std::optional<Value> preset_parameter(Decoder& d, const Operand& memory, Type type) {
  if (memory.kind != Operand::Kind::address || type.bits < 32) return std::nullopt;
  const Operand& name = memory.elements[0];
  if (d.space_of_variable(name, Space::generic) != Space::parameter) return std::nullopt;
  const ParameterSlot parameter = d.program().parameters[name.index];
  if (memory.value > parameter.size || parameter.size - memory.value < type.bytes()) {
    return std::nullopt;
  }
  return d.slots().parameter(slot_width(type), parameter.offset + memory.value);
}

void decode_ld(Decoder& d) {
  const Space space = d.take_space();
  const bool is_polled = d.take_any({"volatile", "relaxed"}).has_value();
  const bool acquires = take_ordering(d);
  take_cache_hints(d, 2);
  const std::span<const Operand> destinations = take_elements(d, d.operand(0));
  const Type type = d.type();
  if (destinations.size() == 1) {
    const std::optional<Value> preset = preset_parameter(d, d.operand(1), type);
    if (preset) return d.write(destinations[0], type, *preset);
  }

  const Address address = d.address(d.operand(1), space);
  emit_transfer(d, loading(address.space, type, destinations.size()), address,
                acquires || is_polled ? Strength::signal : Strength::weak);
  std::array<Value, 4> values;
  for (std::size_t i = 0; i < destinations.size(); ++i) values[i] = d.result(slot_width(type), i);
  for (std::size_t i = 0; i < destinations.size(); ++i) d.write(destinations[i], type, values[i]);
  if (acquires) emit_fence(d);
  if (acquires || is_polled) d.emit(note_polling).space = address.space;
}

void decode_st(Decoder& d) {
  const Space space = d.take_space();
  const bool is_polled = d.take_any({"volatile", "relaxed"}).has_value();
  const bool releases = take_ordering(d);
  if (releases) emit_fence(d);
  take_cache_hints(d, 2);
  const std::span<const Operand> sources = take_elements(d, d.operand(1));
  const Type type = d.type();
  const Address address = d.address(d.operand(0), space);
  if (address.space == Space::constant) d.reject("writes to constant memory");

  std::array<Slot, 4> values{};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    values[i] = d.read(sources[i], whole_slot(type)).slot;
  }
  Op& op = emit_transfer(d, storing(address.space, type, sources.size()), address,
                         releases || is_polled ? Strength::signal : Strength::weak);
  op.elements = sources.size();
  for (std::size_t i = 0; i < sources.size(); ++i) op.in[1 + i] = values[i];
}

void decode_prefetch(Decoder& d) {
  d.take_space();
  d.take_any({"L1", "L2"});
  take_cache_hints(d, 1);
  d.operand(0);
}

/// `applypriority`, and `discard`, after which the manual lets memory hold anything.
void decode_cache_control(Decoder& d) {
  decode_prefetch(d);
  d.read(1, ptx::u32);
}

/// A policy is opaque, and only cache hints take one.
void decode_createpolicy(Decoder& d) {
  d.take_one({"range", "fractional", "cvt"});
  d.take_space();
  d.take("L2");
  take_cache_hints(d, 1);
  d.operand(d.operand_count() - 1);
  d.write(d.integer_type(), d.constant(ptx::b64, 0));
}

constexpr Opcode opcodes[] = {
    {"ld", decode_ld},
    {"ldu", decode_ld},
    {"st", decode_st},
    {"prefetch", decode_prefetch},
    {"prefetchu", decode_prefetch},
    {"applypriority", decode_cache_control},
    {"discard", decode_cache_control},
    {"createpolicy", decode_createpolicy},
};

}  // namespace

Opcodes memory_opcodes() { return opcodes; }

bool take_cache_hints(Decoder& decoder, std::size_t policy_position) {
  while (decoder.take_any({"nc",
                           "ca",
                           "cg",
                           "cs",
                           "lu",
                           "cv",
                           "wb",
                           "wt",
                           "L1::evict_normal",
                           "L1::evict_unchanged",
                           "L1::evict_first",
                           "L1::evict_last",
                           "L1::no_allocate",
                           "L2::evict_normal",
                           "L2::evict_unchanged",
                           "L2::evict_first",
                           "L2::evict_last",
                           "L2::64B",
                           "L2::128B",
                           "L2::256B"})) {
  }
  const bool has_policy = decoder.take("L2::cache_hint");
  if (has_policy) decoder.operand(policy_position);
  return has_policy;
}

Op& emit_access(Decoder& decoder, Handler handler, const Address& address) {
  Op& op = decoder.emit(handler, {address.base});
  op.meaning = Meaning::access;
  op.space = address.space;
  op.immediate = address.offset;
  return op;
}

Value emit_load(Decoder& decoder, const Address& address, Type type) {
  emit_transfer(decoder, loading(address.space, type, 1), address, Strength::weak);
  return decoder.result(slot_width(type));
}

void emit_store(Decoder& decoder, const Address& address, Type type, Value value) {
  Op& op = emit_transfer(decoder, storing(address.space, type, 1), address, Strength::weak);
  op.elements = 1;
  op.in[1] = value.slot;
}

}  // namespace cukiln::cpu
