#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cukiln::compiler {

/// A kernel's definition, as it is written.
struct KernelDeclaration {
  std::string name;        ///< With its named namespaces.
  std::string parameters;  ///< The list, without default values.
  std::vector<std::string> parameter_names;
  bool is_template = false;
  std::vector<std::string> template_parameters;  ///< Their names.
};

/// The kernels that a text seems to define. Macros are not expanded and, but for `#if 0`, every
/// branch of an `#if` is read, so these are guesses for the compiler to confirm.
std::vector<KernelDeclaration> scan_kernels(std::string_view source);

}  // namespace cukiln::compiler
