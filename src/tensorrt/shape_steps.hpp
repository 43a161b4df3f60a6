#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ops/shape_program.hpp"

namespace cukiln::tensorrt {

/// An input's extents, each with its value if TensorRT knows it while building.
using KnownExtents = std::vector<std::optional<std::int64_t>>;

/// The outputs' shapes as calls of TensorRT's `IExprBuilder`.
struct ShapeSteps {
  /// From `sum` on they are TensorRT's `DimensionOperation`, of the earlier steps `a` and `b`.
  enum class Kind : std::int32_t {
    constant = -2,  ///< `a` itself.
    extent = -1,    ///< Of input `a` along axis `b`.
    sum = 0,
    product = 1,
    maximum = 2,
    minimum = 3,
    difference = 4,
    floor_quotient = 7,
  };

  struct Step {
    Kind kind;
    std::int64_t a = 0;
    std::int64_t b = 0;
  };

  std::vector<Step> steps;
  std::vector<std::vector<std::int64_t>> outputs;  ///< A step's position for each axis.
};

/// An extent that follows from the known ones is a constant, as many of TensorRT's layers need.
/// Throws ArgumentError for an output of more axes than TensorRT has.
ShapeSteps translate(const operators::ShapeProgram& program, std::span<const KnownExtents> inputs);

}  // namespace cukiln::tensorrt
