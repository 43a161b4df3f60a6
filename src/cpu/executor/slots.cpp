#include "cpu/executor/slots.hpp"

#include <algorithm>

#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

constexpr U32 max_register_bytes = 32 << 20;
constexpr U32 predicate_line_bytes = 64;

}  // namespace

SlotAllocator::SlotAllocator(Program& program) : program_(program) {
  program.frame = allocate(Width::bits32).slot;
  carry_ = allocate(Width::bits32);
}

Slot SlotAllocator::extend(U32 bytes) {
  const Slot slot{program_.register_bytes};
  program_.register_bytes += bytes;
  if (program_.register_bytes > max_register_bytes) {
    const ptx::Function& kernel = program_.module->functions[program_.kernel];
    ptx::reject(kernel.line, format("kernel {} has too many registers", kernel.name));
  }
  return slot;
}

Value SlotAllocator::allocate(Width width) {
  if (width == Width::bits32) return {extend(sizeof(Lanes<U32>)), width};
  if (width == Width::bits64) return {extend(sizeof(Lanes<U64>)), width};

  // Predicates share cache lines, which keeps the other slots aligned.
  if (next_predicate_ % predicate_line_bytes == 0) {
    next_predicate_ = static_cast<U32>(extend(predicate_line_bytes));
  }
  const Slot slot{next_predicate_};
  next_predicate_ += sizeof(Mask);
  return {slot, width};
}

Value SlotAllocator::temporary(Width width) {
  std::vector<Slot>& pool = temporaries_[static_cast<U8>(width)];
  const std::size_t next = temporaries_in_use_[static_cast<U8>(width)]++;
  if (next == pool.size()) pool.push_back(allocate(width).slot);
  return {pool[next], width};
}

bool SlotAllocator::is_temporary(Value value) const {
  return std::ranges::count(temporaries_[static_cast<U8>(value.width)], value.slot) != 0;
}

Value SlotAllocator::constant(Width width, U64 bits) {
  const auto [entry, is_new] = constants_.try_emplace({width, bits});
  if (is_new) {
    entry->second = allocate(width);
    program_.presets.constants.push_back({entry->second, bits});
  }
  return entry->second;
}

Value SlotAllocator::parameter(Width width, U32 offset) {
  for (const Presets::Parameter& known : program_.presets.parameters) {
    if (known.offset == offset && known.value.width == width) return known.value;
  }
  program_.presets.parameters.push_back({allocate(width), offset});
  return program_.presets.parameters.back().value;
}

Value SlotAllocator::special(const SpecialRegister& source, unsigned axis) {
  for (const Presets::Special& known : program_.presets.specials) {
    if (known.source == &source && known.axis == axis) return {known.slot, Width::bits32};
  }
  const Value value = allocate(Width::bits32);
  program_.presets.specials.push_back({value.slot, &source, axis});
  return value;
}

}  // namespace cukiln::cpu
