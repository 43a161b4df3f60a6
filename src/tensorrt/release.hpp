#pragma once

#include "cukiln/export.hpp"

namespace cukiln::tensorrt {

/// Whether this process has loaded a TensorRT of any other major release.
CUKILN_API bool is_another_release_loaded(int major);

}  // namespace cukiln::tensorrt
