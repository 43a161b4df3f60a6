#pragma once

// Modules and kernels as lists of strings, from which another machine makes them again with none of
// the files. Pickles hold these lists, so a change to either needs a new version of its pickle, and
// the old ones must still be read.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cukiln/module.hpp"

namespace cukiln::detail {

using Form = std::vector<std::string>;

/// Its sources with their options and headers, and its images. Not its variables' values.
/// Throws ArgumentError if only the compiler can tell which files it reads.
CUKILN_API Form form_of(const Module& module);

/// Needs no device: the module is built where it is first used. Throws ArgumentError for a
/// malformed list.
CUKILN_API Module module_from(std::span<const std::string> form);

/// What picks the kernel out of its module, whatever device that is built for.
CUKILN_API Form form_of(const Kernel& kernel);

/// As `module_from`, it builds nothing.
CUKILN_API Kernel kernel_from(std::span<const std::string> form, const Module& module);

/// A file as an input of `link` that needs no other file: a source's headers are in its options.
CUKILN_API LinkInput read_with_headers(const std::filesystem::path& file);

}  // namespace cukiln::detail
