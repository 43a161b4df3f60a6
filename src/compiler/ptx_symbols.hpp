#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/binaries.hpp"

// Finds symbols in PTX. It takes only an outline, so no instruction is too new.
namespace cukiln::compiler {

std::vector<Definition> definitions_in_ptx(std::string_view ptx);

/// The kernels that NVRTC's `ptx` defines.
std::vector<std::string> entry_symbols(std::string_view ptx);

struct UsedVariable {
  std::string symbol;
  bool is_constant = false;
  bool points_to_variable = false;  ///< Its initialiser holds the address of another.
};

/// The variables that the kernel `entry` or any function mentions, but for the compiler's own and
/// tables of functions or strings.
std::vector<UsedVariable> variables_used(std::string_view ptx, std::string_view entry);

}  // namespace cukiln::compiler
