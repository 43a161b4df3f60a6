#pragma once

#include "compiler/compiler.hpp"
#include "compiler/options.hpp"
#include "compiler/sources.hpp"

namespace cukiln::compiler {

/// Gives PTX what ptxas would have said for a GPU like the target: its report, in the log, and its
/// CompileError for too much shared or constant data. That takes a second compile, so it is done
/// only where ptxas has options or may object.
void consult_assembler(Image& image, const Sources& sources, const Options& options, Target target);

}  // namespace cukiln::compiler
