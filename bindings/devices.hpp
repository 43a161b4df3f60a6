#pragma once

#include <optional>

#include "cukiln/stream.hpp"
#include "python.hpp"

namespace cukiln::python {

/// Our stream, another library's, or none for None. Throws ArgumentError for anything else.
std::optional<Stream> to_stream(nb::handle object);

/// A Device, or the name of one.
Device as_device(nb::handle object);

}  // namespace cukiln::python
