#include "ptx/operators.hpp"

#include <algorithm>
#include <bit>
#include <compare>

#include "support/format.hpp"

namespace cukiln::ptx {
namespace {

using Kind = Operand::Kind;

Operand signed_integer(std::uint64_t value) { return {.kind = Kind::integer, .value = value}; }

std::optional<Operand> compare(std::string_view name, std::partial_ordering order) {
  if (name == "==" || name == "!=") return signed_integer(std::is_eq(order) == (name == "=="));
  if (name == "<") return signed_integer(std::is_lt(order));
  if (name == ">") return signed_integer(std::is_gt(order));
  if (name == "<=") return signed_integer(std::is_lteq(order));
  if (name == ">=") return signed_integer(std::is_gteq(order));
  return std::nullopt;
}

std::optional<Operand> on_doubles(std::string_view name, double a, double b) {
  if (name.find_first_not_of("+-*/") != std::string_view::npos) return compare(name, a <=> b);
  const double result = name == "+" ? a + b : name == "-" ? a - b : name == "*" ? a * b : a / b;
  return Operand{.kind = Kind::float64, .value = std::bit_cast<std::uint64_t>(result)};
}

std::optional<Operand> on_integers(std::string_view name, const Operand& left,
                                   const Operand& right) {
  const std::uint64_t a = left.value;
  const std::uint64_t b = right.value;
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  const bool is_unsigned =
      name == "<<" || name == ">>" ? left.is_unsigned : left.is_unsigned || right.is_unsigned;
  const auto result = [&](std::uint64_t value) {
    return Operand{.kind = Kind::integer, .is_unsigned = is_unsigned, .value = value};
  };
  if (name == "+") return result(a + b);
  if (name == "-") return result(a - b);
  if (name == "*") return result(a * b);
  if (name == "&") return result(a & b);
  if (name == "^") return result(a ^ b);
  if (name == "|") return result(a | b);
  if (name == "&&") return signed_integer(a != 0 && b != 0);
  if (name == "||") return signed_integer(a != 0 || b != 0);
  if ((name == "/" || name == "%") && b == 0) return std::nullopt;
  if ((name == "<<" || name == ">>") && b >= 64) return std::nullopt;
  if (name == "%") return signed_integer(a % b);
  if (name == "/") return result(is_unsigned ? a / b : signed_b == -1 ? -a : signed_a / signed_b);
  if (name == "<<") return result(a << b);
  if (name == ">>") return result(is_unsigned ? a >> b : signed_a >> b);
  return compare(name, is_unsigned ? a <=> b : signed_a <=> signed_b);
}

}  // namespace

int precedence(const Token& token) {
  constexpr std::pair<std::string_view, int> levels[] = {
      {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
      {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
      {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10},
  };
  if (token.text.empty() || token.text == "," || token.text == ";") return 0;  // Nearly all.
  const auto* level = std::ranges::find(levels, token.text, [](auto entry) { return entry.first; });
  return level != std::end(levels) ? level->second : 0;
}

Operand apply_operator(const Token& token, Operand left, const Operand& right) {
  const std::string_view name = token.text;
  std::optional<Operand> result;
  if (left.kind == Kind::integer && right.kind == Kind::integer) {
    result = on_integers(name, left, right);
  } else if (left.kind == Kind::float64 && right.kind == Kind::float64) {
    result =
        on_doubles(name, std::bit_cast<double>(left.value), std::bit_cast<double>(right.value));
  } else if (left.kind >= Kind::reg && right.kind == Kind::integer &&
             (name == "+" || name == "-")) {
    left.value += name == "+" ? right.value : -right.value;
    result = std::move(left);
  }
  if (!result) reject(token.line, format("'{}' cannot be applied to these operands", name));
  return *std::move(result);
}

}  // namespace cukiln::ptx
