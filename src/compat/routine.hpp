#pragma once

// Driver calls whose failures read as PyCUDA's do, since programs match on that text.

#include <string_view>

#include "cukiln/device.hpp"
#include "cukiln/error.hpp"
#include "runtime/device_state.hpp"

namespace cukiln::compat {

using driver::Address;
using driver::Status;
using driver::Table;

/// "<routine> failed: <the driver's wording>[ - detail]".
class CUKILN_API Failure : public Error {
 public:
  Failure(std::string_view routine, Status status, std::string_view detail = {});

  Status status;
};

/// Throws what `status`, which the device's driver has just returned, calls for.
[[noreturn]] CUKILN_API void raise(Device device, const char* routine, Status status);

inline void check(Device device, const char* routine, Status status) {
  if (status != Status::success) [[unlikely]] {
    raise(device, routine, status);
  }
}

/// A driver must never see a handle of the other's.
CUKILN_API void require_same_driver(Device device, Device other, const char* routine);

/// Calls in a device's context, all reported under the name of the routine that PyCUDA would use.
class CUKILN_API Routine {
 public:
  Routine(Device device, const char* name);
  ~Routine();

  template <class Call, class... Values>
  Status attempt(Call Table::* call, Values... values) const {
    return (device_.state().api.*call)(values...);
  }

  template <class Call, class... Values>
  void operator()(Call Table::* call, Values... values) const {
    check(device_, name_, attempt(call, values...));
  }

  /// For the calls that ask whether work is done.
  template <class Call, class Handle>
  bool is_ready(Call Table::* query, Handle handle) const {
    const Status status = attempt(query, handle);
    if (status != Status::not_ready) check(device_, name_, status);
    return status == Status::success;
  }

 private:
  Device device_;
  const char* name_;
  detail::ContextScope scope_;
};

}  // namespace cukiln::compat
