#pragma once

#include "compiler/compiler.hpp"
#include "compiler/sources.hpp"

namespace cukiln::compiler {

/// Appends ptx::Notes to an image of PTX that has just been compiled from `sources`.
void annotate(Image& image, const Sources& sources);

}  // namespace cukiln::compiler
