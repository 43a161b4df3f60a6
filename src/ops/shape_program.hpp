#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cukiln/export.hpp"

namespace cukiln::operators {

/// The outputs' shapes as arithmetic on the inputs', for an engine whose extents are symbols. It
/// checks nothing: a run does that.
struct ShapeProgram {
  enum class Operation : std::uint8_t {
    constant,   ///< `a` itself.
    extent,     ///< Of input `a` along axis `b`.
    attribute,  ///< The value of attribute `a`, an integer or a boolean.
    // For the rest, `a` and `b` are the positions of earlier steps.
    add,
    subtract,
    multiply,
    floor_divide,
    minimum,
    maximum,
    broadcast,  ///< The second if the first is 1, and otherwise the first.
  };

  struct Step {
    Operation operation;
    std::int64_t a = 0;
    std::int64_t b = 0;
  };

  std::vector<Step> steps;
  std::vector<std::vector<std::int64_t>> outputs;  ///< A step's position for each axis.
};

/// A step on two numbers. None if it overflows, or divides by what is not positive.
CUKILN_API std::optional<std::int64_t> compute(ShapeProgram::Operation operation, std::int64_t a,
                                               std::int64_t b);

}  // namespace cukiln::operators
