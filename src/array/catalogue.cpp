// What each operation computes, and on which dtypes.

#include "array/catalogue.hpp"

#include <algorithm>

#include "array/promotion.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

/// How the operands' dtypes give those of the arithmetic and the result.
enum class Rule {
  common,      ///< Their promotion.
  counting,    ///< The same, with booleans as int8.
  quotient,    ///< The same, with integers as float64.
  inexact,     ///< The same, with each integer as the smallest float that holds it.
  part,        ///< The result is real.
  test,        ///< As `inexact`, but the result is a boolean.
  comparison,  ///< As `common`, but exact for all integers, and the result is a boolean.
  logical,     ///< Everything is a boolean.
  selection,   ///< A boolean, then two that are promoted.
  conversion,
};

/// Sets of categories, a bit for each.
enum Takes { booleans = 1, integers = 2, floats = 4, complexes = 8 };
constexpr int whole = booleans | integers;
constexpr int ordered = whole | floats;
constexpr int anything = ordered | complexes;
constexpr int numbers = anything - booleans;

struct Entry {
  Rule rule;
  int takes;
  std::string_view expression;
  std::string_view for_whole_numbers = {};  ///< If that differs.
};

Entry entry_for(Op op) {
  using enum Rule;
  switch (op) {
    case Op::negative: return {common, numbers, "-wrapping({0})"};
    case Op::positive: return {common, numbers, "{0}"};
    case Op::abs: return {part, anything, "magnitude({0})"};
    case Op::sign: return {common, numbers, "sign({0})"};
    case Op::square: return {counting, anything, "wrapping({0}) * wrapping({0})"};
    case Op::conj: return {counting, anything, "conjugate({0})"};
    case Op::real: return {part, anything, "real_part({0})"};
    case Op::imag: return {part, anything, "imaginary_part({0})"};
    case Op::invert: return {common, whole, "invert({0})"};
    case Op::logical_not: return {logical, anything, "!{0}"};
    case Op::floor: return {common, ordered, "floor({0})", "{0}"};
    case Op::ceil: return {common, ordered, "ceil({0})", "{0}"};
    case Op::trunc: return {common, ordered, "trunc({0})", "{0}"};
    case Op::rint: return {inexact, ordered, "rint({0})"};
    case Op::isnan: return {test, anything, "isnan({0})"};
    case Op::isinf: return {test, anything, "isinf({0})"};
    case Op::isfinite: return {test, anything, "isfinite({0})"};
    case Op::sqrt: return {inexact, anything, "sqrt({0})"};
    case Op::cbrt: return {inexact, ordered, "cbrt({0})"};
    case Op::exp: return {inexact, anything, "exp({0})"};
    case Op::exp2: return {inexact, ordered, "exp2({0})"};
    case Op::expm1: return {inexact, ordered, "expm1({0})"};
    case Op::log: return {inexact, anything, "log({0})"};
    case Op::log2: return {inexact, anything, "log2({0})"};
    case Op::log10: return {inexact, anything, "log10({0})"};
    case Op::log1p: return {inexact, ordered, "log1p({0})"};
    case Op::erf: return {inexact, ordered, "erf({0})"};
    case Op::sin: return {inexact, anything, "sin({0})"};
    case Op::cos: return {inexact, anything, "cos({0})"};
    case Op::tan: return {inexact, anything, "tan({0})"};
    case Op::arcsin: return {inexact, anything, "asin({0})"};
    case Op::arccos: return {inexact, anything, "acos({0})"};
    case Op::arctan: return {inexact, anything, "atan({0})"};
    case Op::sinh: return {inexact, anything, "sinh({0})"};
    case Op::cosh: return {inexact, anything, "cosh({0})"};
    case Op::tanh: return {inexact, anything, "tanh({0})"};
    case Op::arcsinh: return {inexact, anything, "asinh({0})"};
    case Op::arccosh: return {inexact, anything, "acosh({0})"};
    case Op::arctanh: return {inexact, anything, "atanh({0})"};
    case Op::add: return {common, anything, "wrapping({0}) + wrapping({1})"};
    case Op::subtract: return {common, numbers, "wrapping({0}) - wrapping({1})"};
    case Op::multiply: return {common, anything, "wrapping({0}) * wrapping({1})"};
    case Op::divide: return {quotient, anything, "{0} / {1}"};
    case Op::floor_divide: return {counting, ordered, "floor_divide({0}, {1})"};
    case Op::remainder: return {counting, ordered, "floored_remainder({0}, {1})"};
    case Op::fmod: return {counting, ordered, "truncated_remainder({0}, {1})"};
    case Op::power: return {counting, anything, "power({0}, {1})"};
    case Op::minimum: return {common, anything, "minimum({0}, {1})"};
    case Op::maximum: return {common, anything, "maximum({0}, {1})"};
    case Op::arctan2: return {inexact, ordered, "atan2({0}, {1})"};
    case Op::hypot: return {inexact, ordered, "hypot({0}, {1})"};
    case Op::copysign: return {inexact, ordered, "copysign({0}, {1})"};
    case Op::bitwise_and: return {common, whole, "{0} & {1}"};
    case Op::bitwise_or: return {common, whole, "{0} | {1}"};
    case Op::bitwise_xor: return {common, whole, "{0} ^ {1}"};
    case Op::left_shift: return {counting, whole, "shift_left({0}, {1})"};
    case Op::right_shift: return {counting, whole, "shift_right({0}, {1})"};
    case Op::logical_and: return {logical, anything, "{0} && {1}"};
    case Op::logical_or: return {logical, anything, "{0} || {1}"};
    case Op::logical_xor: return {logical, anything, "{0} != {1}"};
    case Op::equal: return {comparison, anything, "{0} == {1}"};
    case Op::not_equal: return {comparison, anything, "{0} != {1}"};
    case Op::less: return {comparison, anything, "{0} < {1}"};
    case Op::less_equal: return {comparison, anything, "{0} <= {1}"};
    case Op::greater: return {comparison, anything, "{0} > {1}"};
    case Op::greater_equal: return {comparison, anything, "{0} >= {1}"};
    case Op::where: return {selection, anything, "{0} ? {1} : {2}"};
    case Op::astype: break;
  }
  return {conversion, anything, "{0}"};
}

template <class Change>
DType promote_all(std::span<const DType> dtypes, Change change) {
  DType all = dtype_of<bool>();
  for (const DType dtype : dtypes) {
    if (!is_weak(dtype)) all = promote(all, change(dtype));
  }
  for (const DType dtype : dtypes) {
    if (is_weak(dtype)) all = promote(all, dtype);
  }
  return all;
}

DType arithmetic_type(Rule rule, std::span<const DType> operands, std::optional<DType> wanted) {
  constexpr DType boolean = dtype_of<bool>();
  if (rule == Rule::logical) return boolean;
  if (rule == Rule::conversion) return *wanted;
  const DType common = promote_all(operands.subspan(rule == Rule::selection), std::identity{});
  if (rule == Rule::part) return common;
  if (rule == Rule::comparison) {
    const bool may_not_fit = std::ranges::any_of(operands, is_weak) || !is_integer(common);
    const bool are_integers = std::ranges::all_of(operands, is_integer);
    return are_integers && may_not_fit ? DType{DType::Kind::integer, 16} : common;
  }

  DType natural = common;
  if (rule == Rule::counting && common == boolean) natural = dtype_of<std::int8_t>();
  if (rule == Rule::quotient && category(common) < 2) natural = dtype_of<double>();
  if (rule == Rule::inexact || rule == Rule::test) {
    const bool are_strong = std::ranges::none_of(operands, is_weak);
    natural =
        to_inexact(are_strong && category(common) < 2 ? promote_all(operands, to_inexact) : common);
  }
  const bool heeds_wanted = wanted && rule != Rule::test && category(*wanted) >= category(natural);
  return heeds_wanted ? *wanted : natural;
}

}  // namespace

const char* name_of(Op op) {
#define CUKILN_NAME(name) #name,
  static constexpr std::array<const char*, op_count> names{
      CUKILN_UNARY_OPERATIONS(CUKILN_NAME) CUKILN_BINARY_OPERATIONS(CUKILN_NAME) "where", "astype"};
#undef CUKILN_NAME
  return names[static_cast<std::size_t>(op)];
}

int arity_of(Op op) {
  if (op == Op::where) return 3;
  return op < Op::add || op == Op::astype ? 1 : 2;
}

Loop choose_loop(Op op, std::span<const DType> operands, std::optional<DType> wanted) {
  for (const DType operand : operands) require_number(name_of(op), operand);
  if (wanted) require_number(name_of(op), *wanted);

  const Entry entry = entry_for(op);
  const auto is_taken = [&](DType dtype) { return (entry.takes >> category(dtype) & 1) != 0; };
  DType type = arithmetic_type(entry.rule, operands, wanted);
  if (!is_taken(type)) type = arithmetic_type(entry.rule, operands, std::nullopt);
  if (!is_taken(type)) fail<ArgumentError>("{} is not defined for {}", name_of(op), type.name());

  const bool is_special = category(type) < 2 && !entry.for_whole_numbers.empty();
  Loop loop{{type, type, type}, type, is_special ? entry.for_whole_numbers : entry.expression};
  if (entry.rule == Rule::selection) loop.operands[0] = dtype_of<bool>();
  if (entry.rule == Rule::test || entry.rule == Rule::comparison) loop.result = dtype_of<bool>();
  if (entry.rule == Rule::part && is_complex(type))
    loop.result = {DType::Kind::real, type.size / 2};
  return loop;
}

}  // namespace cukiln::detail
