#pragma once

#include <string>
#include <string_view>
#include <vector>

// Finds symbols in PTX as NVRTC lays it out. It takes no parser, so no instruction is too new.
namespace cukiln::compiler {

/// The kernels that `ptx` defines.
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
