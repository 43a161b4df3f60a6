#pragma once

// An operation nearly always returns within microseconds, so a binding keeps its interpreter's lock
// through the call. This lets it give the lock up for the rare compile.

#include <functional>

#include "cukiln/export.hpp"

namespace cukiln::detail {

using Work = std::function<void()>;

/// Has long waits go through `around`, which must call the work that it is given.
CUKILN_API void wrap_long_waits(void (*around)(const Work&));

void wait_long(const Work& work);

}  // namespace cukiln::detail
