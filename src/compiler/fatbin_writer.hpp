#pragma once

#include <string>
#include <string_view>

namespace cukiln::compiler {

/// A fatbin that holds one cubin, uncompressed.
std::string fatbin_around(std::string_view cubin, int capability);

}  // namespace cukiln::compiler
