#pragma once

// Why a link fails, in the same words on every device. nvJitLink cannot be left to say: where a
// symbol is defined twice or declared amiss, it prints to standard error and goes on.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/binaries.hpp"
#include "ptx/linker.hpp"

namespace cukiln::compiler {

struct InputDefinitions {
  std::string_view input;
  std::vector<Definition> definitions;
};

/// Throws CompileError for a symbol with two strong definitions. Returns the symbols that stand for
/// several things because some are private.
std::vector<std::string> check_definitions(std::span<const InputDefinitions> inputs);

[[noreturn]] void refuse_undefined(std::span<const ptx::Undefined> symbols);
[[noreturn]] void refuse_mismatch(const ptx::Mismatch& mismatch);

}  // namespace cukiln::compiler
