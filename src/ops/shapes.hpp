#pragma once

// Applying a Schema's rules to a call.

#include <span>

#include "ops/attributes.hpp"
#include "ops/node.hpp"
#include "ops/schema.hpp"

namespace cukiln::operators {

using Integers = detail::SmallVector<std::int64_t, 8>;

/// What the rules give for one call.
struct Measures {
  DType variable;
  TensorTypes outputs;
  Integers integers;  ///< By slot.
};

// These throw ArgumentError for inputs that the rules refuse.

Typing find_typing(const Schema& schema, std::span<const DType> inputs);
Measures measure(const Schema& schema, std::span<const TensorType> inputs, const Values& values);
std::int64_t evaluate(const Schema& schema, const Rule& rule, const Measures& measures);

ShapeProgram trace_shapes(const Schema& schema, std::span<const int> ranks);

/// The value of an attribute that a rule may use, or else 0.
std::int64_t as_integer(const Attribute::Value& value);

}  // namespace cukiln::operators
