#pragma once

// Attributes' values, checked and as text. `op` is the name that opens any ArgumentError.

#include <span>

#include "cukiln/op.hpp"

namespace cukiln::operators {

using Values = std::vector<Attribute::Value>;

/// "bool", "int" or "float".
CUKILN_API std::string_view type_name(Attribute::Type type);
std::optional<Attribute::Type> find_attribute_type(std::string_view name);

std::string to_text(const Attribute::Value& value);

/// The value as the attribute's type, to which it must convert without loss.
Attribute::Value convert(std::string_view op, const Attribute& attribute, Attribute::Value value);

/// A value for each declared attribute, in order.
Values complete(std::string_view op, std::span<const Attribute> declared, const Attributes& given);

/// What `to_text` wrote.
Attribute::Value parse_value(std::string_view op, std::string_view name, std::string_view text);

/// "gain=1.5, causal=true".
Attributes parse_attributes(std::string_view op, std::string_view text);

}  // namespace cukiln::operators
