#pragma once

// The text of rules. Whatever is malformed is an ArgumentError that quotes it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cukiln/dtype.hpp"

namespace cukiln::operators {

/// Integer arithmetic on names: "(length - width) // stride + 1".
struct Rule {
  enum class Kind : std::uint8_t {
    number,
    name,
    add,
    subtract,
    multiply,
    floor_divide,
    remainder,
    minimum,
    maximum,
    ceil_divide
  };

  struct Term {
    Kind kind;
    std::int64_t value = 0;  ///< The number, or the slot that a Schema has given the name.
    std::string name = {};   ///< "x.size" is one name.
  };

  std::string text;
  std::vector<Term> terms;  ///< In postfix order.
};

/// A dtype and a shape: "T[..., 2 * channels]".
struct TensorRule {
  std::string text;
  std::optional<DType> dtype;  ///< None for `T`.
  std::vector<Rule> axes;
  std::optional<std::size_t> ellipsis;  ///< How many of the axes come before a `...`.
};

Rule parse_rule(std::string_view text);
TensorRule parse_tensor_rule(std::string_view text);

bool is_identifier(std::string_view text);

}  // namespace cukiln::operators
