#pragma once

#include <stdexcept>
#include <string>

#include "driver/api.hpp"

namespace cukiln::cpu {

using driver::Status;

/// How a failure travels inside the driver. The table turns it into a status and a detail.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(Status status, const std::string& detail = {})
      : std::runtime_error(detail), status(status) {}

  Status status;
};

inline void require(bool condition, Status otherwise = Status::invalid_value) {
  if (!condition) throw Refusal(otherwise);
}

/// What a caller's pointer refers to. Refuses null.
template <class T>
T& pointee(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace cukiln::cpu
