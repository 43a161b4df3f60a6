// Video instructions (ISA 9.7.18).

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/primitives.hpp"

namespace cukiln::cpu {
namespace {

/// `vabsdiff2` and `vabsdiff4`, in the forms that CUDA's SIMD intrinsics use.
void decode_packed_distance(Decoder& d) {
  if (d.type(0) != ptx::u32 || d.type(1) != ptx::u32 || d.type(2) != ptx::u32) d.refuse();
  const unsigned bits = d.opcode() == "vabsdiff4" ? 8 : 16;
  const bool sums = d.take("add");
  const Value c = d.read(3, ptx::u32);
  Value result = sums ? c : d.constant(ptx::u32, 0);
  for (unsigned i = 0; i < 32 / bits; ++i) {
    const Value a = unpack(d, d.read(1, ptx::u32), bits, i);
    const Value part = distance(d, ptx::u32, a, unpack(d, d.read(2, ptx::u32), bits, i));
    result = sums || i == 0 ? add(d, result, part) : pack(d, result, part, i * bits);
  }
  d.write(ptx::u32, result);
}

constexpr Opcode opcodes[] = {
    {"vabsdiff2", decode_packed_distance},
    {"vabsdiff4", decode_packed_distance},
};

}  // namespace

Opcodes video_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
