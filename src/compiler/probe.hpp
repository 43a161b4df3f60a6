#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/types.hpp"

// Asks NVRTC for types. The symbol of a name expression over headers/cukiln/probe.h spells them.
namespace cukiln::compiler {

/// What to append to a source for the expressions below to compile.
std::string probe_text();

/// A name expression for the parameters of the kernel at `address`, such as "&k".
std::string kernel_probe(std::string_view address);
std::optional<std::vector<Parameter>> read_kernel_probe(std::string_view symbol);

/// A name expression for the type of a variable.
std::string variable_probe(std::string_view name);
std::optional<Variable> read_variable_probe(std::string_view symbol);

}  // namespace cukiln::compiler
