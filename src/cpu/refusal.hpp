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

/// For a size made of a caller's numbers. Refuses one that overflows.
inline std::uint64_t multiply_add(std::uint64_t a, std::uint64_t b, std::uint64_t c = 0) {
  std::uint64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result));
  return result;
}

/// What a caller's pointer refers to. Refuses null.
template <class T>
T& pointee(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace cukiln::cpu
