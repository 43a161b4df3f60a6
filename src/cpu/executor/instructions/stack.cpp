// Stack manipulation (ISA 9.7.17). A stack pointer is the size of a thread's local memory.

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/warp.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::Status;

void allocate(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    const U64 size = warp.registers().get<U64>(op.in[0], lane);
    const std::optional<U32> address = warp.stack(lane).grow(size, op.immediate);
    if (!address) {
      warp.trap(
          op, lane, Status::hardware_stack_error,
          format("stack overflow: no room for {} more bytes within {}", size, max_local_bytes));
    }
    warp.registers().set(op.out[0], lane, *address);
  }
}

void save(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    warp.registers().set<U32>(op.out[0], lane, warp.stack(lane).memory().size());
  }
}

void restore(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    if (warp.stack(lane).shrink(warp.registers().get<U32>(op.in[0], lane))) continue;
    warp.trap(op, lane, Status::hardware_stack_error,
              "a stack pointer is restored that this call did not save");
  }
}

Type take_pointer_type(Decoder& d) {
  d.program().has_thread_state = true;
  d.take("local");
  if (d.integer_type().bits < 32) d.refuse();
  return d.type();
}

void decode_alloca(Decoder& d) {
  constexpr U64 least_alignment = 8;
  const Type type = take_pointer_type(d);
  const U64 alignment = d.operand_count() > 2 ? d.literal(2) : least_alignment;
  if (!std::has_single_bit(alignment) || alignment > 1 << 23) d.reject("has a bad alignment");
  const Value size = type.bits == 64 ? d.read(1, type) : widen(d, d.read(1, type), ptx::u32);
  d.emit(allocate, {size}).immediate = std::max(alignment, least_alignment);
  d.write(ptx::u32, d.result(Width::bits32));
}

void decode_stacksave(Decoder& d) {
  take_pointer_type(d);
  d.emit(save);
  d.write(ptx::u32, d.result(Width::bits32));
}

void decode_stackrestore(Decoder& d) {
  take_pointer_type(d);
  d.emit(restore, {d.read(0, ptx::u32)});
}

constexpr Opcode opcodes[] = {
    {"alloca", decode_alloca},
    {"stacksave", decode_stacksave},
    {"stackrestore", decode_stackrestore},
};

}  // namespace

Opcodes stack_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
