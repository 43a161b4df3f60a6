#include "cpu/executor/globals.hpp"

#include "cpu/executor/addresses.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {

using Kind = ptx::Operand::Kind;

// Delegating makes the destructor run if the body throws.
Globals::Globals(const ptx::Module& module, GlobalMemory& memory) : Globals(memory) {
  regions_.resize(module.variables.size());
  allocations_.reserve(module.variables.size());
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    const ptx::Variable& variable = module.variables[i];
    if (variable.space != Space::shared && !variable.is_extern) regions_[i] = allocate(variable);
  }
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    if (!regions_[i]) continue;
    const ptx::Variable& variable = module.variables[i];
    auto* bytes = reinterpret_cast<std::byte*>(regions_[i]->address);
    std::memset(bytes, 0, variable.size);
    for (const ptx::Initializer& element : variable.initializers) {
      const U64 bits = evaluate(module, variable, element);
      std::memcpy(bytes + element.offset, &bits, std::min(variable.type.bytes(), 8U));
    }
  }
}

Globals::~Globals() {
  for (const U64 address : allocations_) memory_.release(address);
}

Region Globals::allocate(const ptx::Variable& variable) {
  constexpr U64 given_alignment = 256;
  const U64 slack = variable.alignment > given_alignment ? variable.alignment : 0;
  Region region = memory_.allocate(
      std::max<U64>(variable.size + slack, 1),
      variable.space == Space::constant ? MemoryKind::constant : MemoryKind::variable);
  allocations_.push_back(region.address);
  region.address = align_up(region.address, variable.alignment);
  region.size = variable.size;
  return region;
}

U64 Globals::evaluate(const ptx::Module& module, const ptx::Variable& variable,
                      const ptx::Initializer& element) const {
  const ptx::Operand& value = element.value;
  std::optional<U64> bits = literal_bits(value, variable.type);
  if (value.kind == Kind::function) bits = function_address(value.index);
  if (value.kind == Kind::module_variable) {
    if (!regions_[value.index]) {
      ptx::reject(variable.line, format("'{}' needs the address of '{}', which has none here",
                                        variable.name, module.variables[value.index].name));
    }
    bits = regions_[value.index]->address + value.value;
  }
  if (!bits) ptx::reject(variable.line, format("'{}' has a bad initial value", variable.name));
  return element.mask == 0 ? *bits : (*bits & element.mask) >> std::countr_zero(element.mask);
}

std::optional<U64> literal_bits(const ptx::Operand& literal, ptx::Type type) {
  double number = 0;
  if (literal.kind == Kind::integer) {
    if (type != ptx::f32 && type != ptx::f64) return literal.value;
    number = static_cast<double>(static_cast<S64>(literal.value));
  } else if (literal.kind == Kind::float32) {
    if (type.bits == 32) return literal.value;
    number = std::bit_cast<float>(static_cast<U32>(literal.value));
  } else if (literal.kind == Kind::float64) {
    if (type.bits == 64) return literal.value;
    number = std::bit_cast<double>(literal.value);
  } else {
    return std::nullopt;
  }
  if (type.bits == 32) return std::bit_cast<U32>(static_cast<float>(number));
  if (type.bits == 64) return std::bit_cast<U64>(number);
  return std::nullopt;
}

}  // namespace cukiln::cpu
