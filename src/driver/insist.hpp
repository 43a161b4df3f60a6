#pragma once

#include "driver/api.hpp"

namespace cukiln::driver {

/// For a call that has no fallback, such as a release: makes it once more after a failure that may
/// pass. Any other may come from earlier work, and the call may have had its effect.
template <class Call, class... Values>
Status insist(Call call, Values... values) {
  const Status status = call(values...);
  return status == Status::out_of_memory || status == Status::unknown ? call(values...) : status;
}

}  // namespace cukiln::driver
