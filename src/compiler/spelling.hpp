#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/types.hpp"

// Reads C++ names and types as the demangler spells them: "float const (*) [3]".
namespace cukiln::compiler {

/// The C++ spelling of a symbol, without anonymous namespaces or the one that Python kernels are
/// generated in. None if it is not mangled, or is beyond the limits.
std::optional<std::string> demangle(std::string_view symbol);

/// "ns::fill<float>" and {"float*", "int"}, of a kernel's symbol.
struct FunctionSpelling {
  std::string name;
  std::vector<std::string> parameters;
};
std::optional<FunctionSpelling> spell_function(std::string_view symbol);

/// The arguments of "name<a, b>".
std::vector<std::string> template_arguments(std::string_view spelling);

/// What only the compiler knows about the type under all pointers and extents.
struct BaseFacts {
  std::string spelling;    ///< For an enum, that of its underlying type.
  std::uint32_t size = 0;  ///< 0 if it is incomplete.
  std::uint32_t alignment = 1;
};

Type parameter_type(std::string_view spelling, const std::optional<BaseFacts>& base);

/// A variable with no symbol yet, or none if the type is that of a function.
std::optional<Variable> variable_of_type(std::string_view spelling, const BaseFacts& base);

}  // namespace cukiln::compiler
