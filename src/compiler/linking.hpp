#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/compiler.hpp"
#include "compiler/object.hpp"
#include "compiler/options.hpp"

namespace cukiln::compiler {

/// An input other than source, as the target's linker takes it: NVVM IR is compiled, and for a
/// target that runs only PTX a fatbin gives up its own. Throws CompileError for what it cannot run.
Object prepare(const Object& object, const Options& options, const Target& target);

/// Links prepared objects, with libdevice and the device runtime where they are called, or takes
/// the result from the cache. Its kernels have only the types that their symbols spell.
Image link(std::vector<Object> objects, const Options& options, const Target& asked);

/// The PTX of the objects as one text, for a look at its symbols. Nothing is checked.
std::string merge_ptx(std::span<const Object> objects);

}  // namespace cukiln::compiler
