#pragma once

// Bytes to and from Python, with no encoding.

#include <string>
#include <string_view>

#include "python.hpp"

namespace cukiln::python {

inline nb::bytes to_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

inline std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

}  // namespace cukiln::python
