#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/compiler.hpp"
#include "cukiln/tuning.hpp"

namespace cukiln::detail {

class DeviceState;

/// One kernel, compiled with other values of its constants. A constant is the kernel's template
/// parameter of that name if there is one, and otherwise a macro.
class Variants {
 public:
  /// Throws ArgumentError for a constant whose value could make no difference, or is not one value.
  Variants(Kernel kernel, const std::map<std::string, std::vector<Constant>>& constants);

  /// It belongs to the same module, and shares its variables. Throws CompileError.
  Kernel with(const Constants& constants, DeviceState& device) const;

  /// Stands for the code of all of them. None if the cache cannot tell when that changes.
  std::optional<std::string> fingerprint(const compiler::Target& target) const;

 private:
  std::string expression_with(const Constants& constants) const;

  Kernel kernel_;
  std::string name_;  ///< Without template arguments.
  std::vector<std::string> template_parameters_;
};

}  // namespace cukiln::detail
