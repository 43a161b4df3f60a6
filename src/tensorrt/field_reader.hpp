#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensorrt/field.hpp"

namespace cukiln::tensorrt {

/// Reads the fields that a creator was given. A field of no elements counts as absent. Whatever it
/// refuses is an ArgumentError that names the field.
class FieldReader {
 public:
  explicit FieldReader(std::span<const Field> given);

  /// Refuses a field that is neither declared nor called `also`.
  void allow_only(std::span<const Field> declared, std::string_view also) const;

  /// From any numeric type. Empty if the field is absent.
  std::vector<double> numbers(std::string_view name) const;
  std::optional<double> number(std::string_view name) const;

  /// Without its closing NUL, if it has one. Empty if the field is absent.
  std::string text(std::string_view name) const;

 private:
  const Field* find(std::string_view name) const;

  std::span<const Field> given_;
};

}  // namespace cukiln::tensorrt
