#pragma once

// Each family of instructions has a file, which holds both its handlers and how it decodes to them.

#include <span>
#include <string_view>

#include "cpu/executor/decoder.hpp"

namespace cukiln::cpu {

using DecodeFunction = void (*)(Decoder& decoder);

struct Opcode {
  std::string_view name;
  DecodeFunction decode;
};

using Opcodes = std::span<const Opcode>;

Opcodes asynchronous_opcodes();
Opcodes atomic_opcodes();
Opcodes barrier_opcodes();
Opcodes bit_opcodes();
Opcodes collective_opcodes();
Opcodes comparison_opcodes();
Opcodes control_opcodes();
Opcodes conversion_opcodes();
Opcodes floating_opcodes();
Opcodes integer_opcodes();
Opcodes memory_opcodes();
Opcodes move_opcodes();
Opcodes stack_opcodes();
Opcodes video_opcodes();

/// How to decode an opcode, or null if it is not supported.
DecodeFunction find_opcode(std::string_view name);

// What families ask of one another.

void emit_entry(Decoder& decoder);
void emit_return(Decoder& decoder);

/// Appends an op whose handler finds its memory with `locate`.
Op& emit_access(Decoder& decoder, Handler handler, const Address& address);
Value emit_load(Decoder& decoder, const Address& address, Type type);
void emit_store(Decoder& decoder, const Address& address, Type type, Value value);

/// Takes the hints for caches that the host does not have, and tells whether they have an operand.
bool take_cache_hints(Decoder& decoder, std::size_t policy_position);

/// Takes the modifiers that say how an access is ordered (ISA 8), and tells whether they order it
/// against other accesses.
bool take_ordering(Decoder& decoder);
void emit_fence(Decoder& decoder);

/// A call of a function that the driver provides, such as `vprintf`. Refuses any other.
void emit_system_call(Decoder& decoder, std::string_view name, const Interface& site);

Value read_special_register(Decoder& decoder, std::string_view name);

}  // namespace cukiln::cpu
