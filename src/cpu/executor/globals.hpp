#pragma once

#include <optional>
#include <vector>

#include "cpu/executor/executor.hpp"
#include "cpu/executor/lanes.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::cpu {

/// A module's `.global` and `.const` variables, each in an allocation of its own so that an overrun
/// of one does not land in the next.
class Globals {
 public:
  /// Allocates and initialises them. Throws CompileError or std::bad_alloc.
  Globals(const ptx::Module& module, GlobalMemory& memory);
  Globals(const Globals&) = delete;
  Globals& operator=(const Globals&) = delete;
  ~Globals();

  /// Where the module's variable `index` lies. Nothing if it is `.extern` or `.shared`.
  const std::optional<Region>& region(U32 index) const { return regions_[index]; }

 private:
  explicit Globals(GlobalMemory& memory) : memory_(memory) {}

  Region allocate(const ptx::Variable& variable);
  U64 evaluate(const ptx::Module& module, const ptx::Variable& variable,
               const ptx::Initializer& element) const;

  GlobalMemory& memory_;
  std::vector<U64> allocations_;
  std::vector<std::optional<Region>> regions_;
};

/// The bits of a numeric literal as a value of `type`; nothing if it is no literal for that type.
std::optional<U64> literal_bits(const ptx::Operand& literal, ptx::Type type);

}  // namespace cukiln::cpu
