#include "cpu/executor/instructions/families.hpp"

namespace cukiln::cpu {
namespace {

DecodeFunction find_in(Opcodes family, std::string_view name) {
  for (const Opcode& opcode : family) {
    if (opcode.name == name) return opcode.decode;
  }
  return nullptr;
}

/// For `add` and the like, which are in both arithmetic families.
void decode_by_type(Decoder& d) {
  find_in(d.type().is_float() ? floating_opcodes() : integer_opcodes(), d.opcode())(d);
}

}  // namespace

DecodeFunction find_opcode(std::string_view name) {
  if (find_in(integer_opcodes(), name) && find_in(floating_opcodes(), name)) return decode_by_type;
  for (const auto family :
       {move_opcodes, memory_opcodes, integer_opcodes, floating_opcodes, comparison_opcodes,
        control_opcodes, bit_opcodes, conversion_opcodes, atomic_opcodes, barrier_opcodes,
        collective_opcodes, video_opcodes, asynchronous_opcodes, stack_opcodes}) {
    if (const DecodeFunction decode = find_in(family(), name)) return decode;
  }
  return nullptr;
}

}  // namespace cukiln::cpu
