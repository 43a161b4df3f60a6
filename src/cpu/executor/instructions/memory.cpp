// Loads and stores (ISA 9.7.9).

#include "cpu/executor/access.hpp"
#include "cpu/executor/instructions/families.hpp"

namespace cukiln::cpu {
namespace {

/// What a register holds of a T in memory.
template <class T>
using Word = std::conditional_t<sizeof(T) == 8, U64, U32>;

template <class T>
void load(Warp& warp, const Op& op, Mask lanes) {
  const Lanes<std::byte*> hosts = locate(warp, op, lanes, sizeof(T) * op.elements, Access::read);
  for (unsigned element = 0; element < op.elements; ++element) {
    std::byte* words = warp.registers().at(op.out[element]);
    for (const unsigned lane : LanesOf{lanes}) {
      const T value = load_from<T>(hosts[lane] + element * sizeof(T));
      store_to(words + lane * sizeof(Word<T>), static_cast<Word<T>>(value));
    }
  }
}

template <class T>
void store(Warp& warp, const Op& op, Mask lanes) {
  const Lanes<std::byte*> hosts = locate(warp, op, lanes, sizeof(T) * op.elements, Access::write);
  for (unsigned element = 0; element < op.elements; ++element) {
    const std::byte* words = warp.registers().at(op.in[1 + element]);
    for (const unsigned lane : LanesOf{lanes}) {
      const auto value = load_from<Word<T>>(words + lane * sizeof(Word<T>));
      store_to(hosts[lane] + element * sizeof(T), static_cast<T>(value));
    }
  }
}

Handler load_handler(Type type) {
  if (type.bytes() == 1) return type.is_signed() ? load<S8> : load<U8>;
  if (type.bytes() == 2) return type.is_signed() ? load<S16> : load<U16>;
  return type.bytes() == 4 ? load<U32> : load<U64>;
}

Handler store_handler(Type type) {
  if (type.bytes() <= 2) return type.bytes() == 1 ? store<U8> : store<U16>;
  return type.bytes() == 4 ? store<U32> : store<U64>;
}

void note_polling(Warp& warp, const Op& /*op*/, Mask /*lanes*/) { warp.note_polling(); }

/// Hints for caches that the host does not have.
void take_cache_hints(Decoder& d, std::size_t policy_position) {
  while (d.take_any({"nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::evict_normal",
                     "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate",
                     "L2::evict_normal", "L2::evict_last", "L2::64B", "L2::128B", "L2::256B"})) {
  }
  if (d.take("L2::cache_hint")) d.operand(policy_position);
}

/// The registers that an access moves: one, or the elements of a vector.
std::span<const Operand> take_elements(Decoder& d, const Operand& data) {
  const std::size_t count = d.take("v4") ? 4 : d.take("v2") ? 2 : 1;
  const bool is_vector = data.kind == Operand::Kind::vector;
  const auto elements = is_vector ? std::span(data.elements) : std::span(&data, 1);
  if (d.take("v8") || d.type().is_predicate()) d.refuse();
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

  emit_access(d, load_handler(type), d.address(d.operand(1), space)).elements = destinations.size();
  std::array<Value, 4> values;
  for (std::size_t i = 0; i < destinations.size(); ++i) values[i] = d.result(slot_width(type), i);
  for (std::size_t i = 0; i < destinations.size(); ++i) d.write(destinations[i], type, values[i]);
  if (acquires) emit_fence(d);
  if (acquires || is_polled) d.emit(note_polling);
}

void decode_st(Decoder& d) {
  const Space space = d.take_space();
  d.take("volatile");
  if (take_ordering(d)) emit_fence(d);
  take_cache_hints(d, 2);
  const std::span<const Operand> sources = take_elements(d, d.operand(1));
  const Type type = d.type();
  const Address address = d.address(d.operand(0), space);
  if (address.space == Space::constant) d.reject("writes to constant memory");

  std::array<Slot, 4> values{};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    values[i] = d.read(sources[i], whole_slot(type)).slot;
  }
  Op& op = emit_access(d, store_handler(type), address);
  op.elements = sources.size();
  for (std::size_t i = 0; i < sources.size(); ++i) op.in[1 + i] = values[i];
}

void decode_prefetch(Decoder& d) {
  d.take_space();
  d.take_any({"L1", "L2"});
  take_cache_hints(d, 1);
  d.operand(0);
}

constexpr Opcode opcodes[] = {
    {"ld", decode_ld},
    {"ldu", decode_ld},
    {"st", decode_st},
    {"prefetch", decode_prefetch},
    {"prefetchu", decode_prefetch},
};

}  // namespace

Opcodes memory_opcodes() { return opcodes; }

Op& emit_access(Decoder& decoder, Handler handler, const Address& address) {
  Op& op = decoder.emit(handler, {address.base});
  op.space = address.space;
  op.immediate = address.offset;
  return op;
}

Value emit_load(Decoder& decoder, const Address& address, Type type) {
  emit_access(decoder, load_handler(type), address);
  return decoder.result(slot_width(type));
}

void emit_store(Decoder& decoder, const Address& address, Type type, Value value) {
  emit_access(decoder, store_handler(type), address).in[1] = value.slot;
}

}  // namespace cukiln::cpu
