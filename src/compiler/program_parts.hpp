#pragma once

#include <string>
#include <variant>
#include <vector>

#include "compiler/object.hpp"
#include "compiler/unit.hpp"

namespace cukiln::compiler {

/// All that a Program is made of. It names no file that would have to be read again.
struct ProgramParts {
  std::string name;
  std::vector<std::variant<Unit, Object>> all;
  Options options;  ///< For linking.
};

}  // namespace cukiln::compiler
