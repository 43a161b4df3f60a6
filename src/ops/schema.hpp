#pragma once

#include "cukiln/op.hpp"
#include "ops/rule.hpp"

namespace cukiln::operators {

/// Only an elementwise operator broadcasts its inputs.
enum class Broadcasts : bool { no, yes };

/// An operator's rules, checked, with a slot for each integer that has a name.
struct Schema {
  /// What a name stands for.
  struct Meaning {
    enum class Kind : std::uint8_t { input, output, attribute, integer };

    Kind kind;
    std::size_t index;  ///< Among its kind. An integer's is its slot, and so is an attribute's.
  };

  struct Port {
    TensorRule rule;
    std::optional<std::size_t> size_slot = {};  ///< Set if any rule uses its size.
    bool is_zeroed = false;
  };

  /// Where a name in the inputs' shapes takes its value.
  struct Extent {
    std::size_t slot;
    std::size_t input;
    std::size_t axis;                  ///< Among those of the input's rule.
    std::optional<Rule> divisor = {};  ///< The 2 of "2 * channels".
  };

  struct Scalar {
    std::string name;
    Rule rule;
    std::size_t slot;
  };

  /// Throws ArgumentError.
  Schema(const OpDefinition& definition, Broadcasts broadcasts);

  std::string name;
  bool broadcasts;
  std::vector<std::string> input_names, output_names;
  std::vector<Port> inputs, outputs;
  std::vector<Attribute> attributes;
  std::vector<DType> dtypes;

  // In the order in which they are worked out. The outputs' shapes come between the two.
  std::vector<Extent> extents;
  std::vector<Scalar> early_scalars, late_scalars;

  std::vector<Rule> threads, grid, block;
  Rule shared_bytes;

  std::map<std::string, Meaning, std::less<>> meanings;
  std::size_t slots = 0;
};

/// Throws ArgumentError unless the names of `backward` say how it fits `forward`.
void require_fit(const Schema& forward, const Schema& backward);

}  // namespace cukiln::operators
