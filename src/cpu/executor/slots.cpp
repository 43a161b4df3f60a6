#include "cpu/executor/slots.hpp"

#include "support/format.hpp"

namespace cukiln::cpu {

using Kind = SlotInfo::Kind;

SlotAllocator::SlotAllocator(Program& program) : program_(program) {
  add(Width::bits32, Kind::launch_constant);  // Slot::none
  program.frame = add(Width::bits32, Kind::frame).slot;
  carry_ = declared(Width::bits32);
}

Value SlotAllocator::add(Width width, Kind kind) {
  constexpr std::size_t max_slots = 1 << 22;  // Their offsets must fit in 32 bits.
  if (program_.slots.size() == max_slots) {
    const ptx::Function& kernel = program_.module->functions[program_.kernel];
    ptx::reject(kernel.line, format("kernel {} has more than {} values", kernel.name, max_slots));
  }
  program_.slots.push_back({width, kind});
  return {static_cast<Slot>(program_.slots.size() - 1), width};
}

bool SlotAllocator::is_temporary(Value value) const {
  return program_.slots[static_cast<U32>(value.slot)].kind == Kind::temporary;
}

Value SlotAllocator::constant(Width width, U64 bits) {
  const auto [entry, is_new] = constants_.try_emplace({width, bits});
  if (is_new) {
    entry->second = add(width, Kind::launch_constant);
    program_.presets.constants.push_back({entry->second, bits});
  }
  return entry->second;
}

Value SlotAllocator::parameter(Width width, U32 offset) {
  const auto [entry, is_new] = parameters_.try_emplace({width, offset});
  if (is_new) {
    entry->second = add(width, Kind::launch_constant);
    program_.presets.parameters.push_back({entry->second, offset});
  }
  return entry->second;
}

Value SlotAllocator::special(const SpecialRegister& source, unsigned axis) {
  const bool by_block = source.varies == SpecialRegister::Varies::by_block;
  auto& specials = by_block ? program_.presets.block_specials : program_.presets.specials;
  for (const Presets::Special& known : specials) {
    if (known.source == &source && known.axis == axis) return {known.slot, Width::bits32};
  }
  const Value value = add(Width::bits32, by_block ? Kind::block_constant : Kind::launch_constant);
  specials.push_back({value.slot, &source, axis});
  return value;
}

}  // namespace cukiln::cpu
