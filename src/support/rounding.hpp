#pragma once

#include <cstdint>

namespace cukiln {

/// How many pieces of a positive `size` cover a `count` that is not negative.
constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

}  // namespace cukiln
