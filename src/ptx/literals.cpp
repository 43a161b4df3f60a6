#include "ptx/literals.hpp"

#include <bit>
#include <charconv>

#include "support/format.hpp"

namespace cukiln::ptx {
namespace {

template <class Number, class... Base>
Number convert(const Token& token, std::string_view digits, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base...);
  if (error != std::errc{} || end != digits.end()) {
    reject(token.line, format("'{}' is not a number that fits 64 bits", token.text.substr(0, 80)));
  }
  return number;
}

}  // namespace

Operand number_value(const Token& token) {
  using enum Operand::Kind;
  std::string_view text = token.text;
  const bool has_suffix = text.ends_with('U');
  if (has_suffix) text.remove_suffix(1);
  const auto digits = [&](Operand::Kind kind, std::size_t prefix, int base) {
    const auto value = convert<std::uint64_t>(token, text.substr(prefix), base);
    return Operand{.kind = kind, .is_unsigned = has_suffix || value > INT64_MAX, .value = value};
  };
  const char radix = text.size() > 1 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (radix == 'x') return digits(integer, 2, 16);
  if (radix == 'b') return digits(integer, 2, 2);
  if (radix == 'f' && text.size() == 10) return digits(float32, 2, 16);
  if (radix == 'd' && text.size() == 18) return digits(float64, 2, 16);
  if (text.find_first_of(".eE") != std::string_view::npos) {
    return {.kind = float64, .value = std::bit_cast<std::uint64_t>(convert<double>(token, text))};
  }
  return digits(integer, 0, text[0] == '0' ? 8 : 10);
}

std::string string_value(std::string_view quoted) {
  std::string_view rest = quoted.substr(1, quoted.size() - 2);
  std::string text;
  while (!rest.empty()) {
    if (rest[0] == '\\' && rest.size() > 1) {
      rest.remove_prefix(1);
      const std::string_view octal = rest.substr(0, 3);
      unsigned char byte = 0;
      const auto [end, error] = std::from_chars(octal.begin(), octal.end(), byte, 8);
      if (error == std::errc{}) {
        text += static_cast<char>(byte);
        rest.remove_prefix(end - octal.begin());
        continue;
      }
    }
    text += rest[0];
    rest.remove_prefix(1);
  }
  return text;
}

}  // namespace cukiln::ptx
