#pragma once

#include <string>

#include "compiler/options.hpp"
#include "compiler/sources.hpp"

namespace cukiln::compiler {

/// One text that compiles as the sources do with these macros: the user's headers stand in place of
/// their `#include`s. It is as near as NVRTC, which has no -E, lets us come to preprocessing.
std::string inline_headers(const Sources& sources, const Options& options);

}  // namespace cukiln::compiler
