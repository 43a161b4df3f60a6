#include "ops/attributes.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "cukiln/error.hpp"
#include "ops/limits.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::operators {
namespace {

using Type = Attribute::Type;
using Value = Attribute::Value;

constexpr std::array<std::string_view, 3> type_names{"bool", "int", "float"};

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto read = std::from_chars(text.begin(), text.end(), number);
  return read.ec == std::errc() && read.ptr == text.end() ? std::optional(number) : std::nullopt;
}

[[noreturn]] void refuse_unknown(std::string_view op, std::span<const Attribute> declared,
                                 std::string_view name) {
  std::vector<std::string_view> names;
  for (const Attribute& attribute : declared) names.push_back(attribute.name);
  fail<ArgumentError>("{} has no attribute {:.80?}. It has {}, and takes inputs by position.", op,
                      name, names.empty() ? "none" : join(names, ", "));
}

}  // namespace

std::string_view type_name(Type type) { return type_names.at(static_cast<std::size_t>(type)); }

std::optional<Type> find_attribute_type(std::string_view name) {
  const auto* found = std::ranges::find(type_names, name);
  if (found == type_names.end()) return std::nullopt;
  return static_cast<Type>(found - type_names.begin());
}

std::string to_text(const Value& value) {
  std::string text = std::visit([](auto number) { return format("{}", number); }, value);
  // "-0" would come back as an integer, without its sign.
  const bool looks_whole = text.find_first_not_of("-0123456789") == std::string::npos;
  return std::holds_alternative<double>(value) && looks_whole ? text + ".0" : text;
}

Value convert(std::string_view op, const Attribute& attribute, Value value) {
  if (const bool* flag = std::get_if<bool>(&value)) value = std::int64_t{*flag};
  const auto* integer = std::get_if<std::int64_t>(&value);
  switch (attribute.type) {
    case Type::real: return integer != nullptr ? static_cast<double>(*integer) : value;
    case Type::integer:
      if (integer != nullptr) return value;
      break;
    case Type::boolean:
      if (integer != nullptr && (*integer == 0 || *integer == 1)) return *integer == 1;
      break;
  }
  fail<ArgumentError>("{}: the attribute {} is of type {}, but got {}.", op, attribute.name,
                      type_name(attribute.type), to_text(value));
}

Values complete(std::string_view op, std::span<const Attribute> declared, const Attributes& given) {
  for (const auto& [name, value] : given) {
    if (std::ranges::count(declared, name, &Attribute::name) == 0)
      refuse_unknown(op, declared, name);
  }
  Values values;
  for (const Attribute& attribute : declared) {
    if (const auto found = given.find(attribute.name); found != given.end()) {
      values.push_back(convert(op, attribute, found->second));
    } else if (attribute.default_value) {
      values.push_back(*attribute.default_value);
    } else {
      fail<ArgumentError>("{}: the attribute {} ({}) is missing, and has no default.", op,
                          attribute.name, type_name(attribute.type));
    }
  }
  return values;
}

Value parse_value(std::string_view op, std::string_view name, std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  if (const auto integer = parse_number<std::int64_t>(text)) return *integer;
  if (const auto real = parse_number<double>(text)) return *real;
  fail<ArgumentError>("{}: the attribute {:.80?} is {:.80?}, which is not a number, true or false.",
                      op, name, text);
}

Attributes parse_attributes(std::string_view op, std::string_view text) {
  Attributes attributes;
  if (trim(text).empty()) return attributes;
  if (std::ranges::count(text, ',') >= std::ptrdiff_t{most::items}) {
    fail<ArgumentError>("{}: more than {} attributes are given.", op, most::items);
  }
  for (const std::string_view item : split(text, ',')) {
    const std::size_t sign = item.find('=');
    if (sign == std::string_view::npos) {
      fail<ArgumentError>("{}: attributes are written as name=value, but got {:.80?}.", op, item);
    }
    const std::string_view name = trim(item.substr(0, sign));
    if (!attributes.emplace(name, parse_value(op, name, trim(item.substr(sign + 1)))).second) {
      fail<ArgumentError>("{}: the attribute {:.80?} is given twice.", op, name);
    }
  }
  return attributes;
}

}  // namespace cukiln::operators
