#include "array/promotion.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cukiln/error.hpp"
#include "runtime/numbers.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

using Kind = DType::Kind;

constexpr DType float64 = dtype_of<double>();

/// Bytes in the float that it takes to hold a dtype, or each of its parts.
std::uint32_t precision(DType dtype) { return natural_alignment(to_inexact(dtype)); }

DType promote_integers(DType a, DType b) {
  if (a.kind == b.kind) return a.size >= b.size ? a : b;
  const auto [with_sign, without] = a.kind == Kind::integer ? std::pair(a, b) : std::pair(b, a);
  return without.size == 8 ? float64
                           : DType{Kind::integer, std::max(with_sign.size, 2 * without.size)};
}

DType complex_of(std::uint32_t precision) { return {Kind::complex, 2 * std::max(precision, 4U)}; }

Inexact as_inexact(const Number& number) {
  if (const auto* inexact = std::get_if<Inexact>(&number)) return *inexact;
  const auto& integer = std::get<Integer>(number);
  const double size = std::ldexp(integer.high, 64) + integer.low;
  return {integer.dtype, integer.negative ? -size : size, 0};
}

void store_saturating(double value, DType real, std::byte* out) {
  if (store_number(Inexact{float64, value, 0}, real, out)) return;
  store_number(Inexact{float64, std::copysign(HUGE_VAL, value), 0}, real, out);
}

/// For what does not fit as it is.
bool store_changed(Inexact number, DType dtype, std::byte* out) {
  if (dtype.kind == Kind::boolean) {
    return store_number(to_integer(number.real != 0 || number.imag != 0), dtype, out);
  }
  if (is_complex(dtype)) {
    const DType part{Kind::real, dtype.size / 2};
    store_saturating(number.real, part, out);
    store_saturating(number.imag, part, out + part.size);
    return true;
  }
  if (number.imag != 0) return false;
  if (is_integer(dtype)) {
    return !is_integer(number.dtype) &&
           store_number(Inexact{float64, std::trunc(number.real), 0}, dtype, out);
  }
  store_saturating(number.real, dtype, out);
  return true;
}

}  // namespace

int category(DType dtype) {
  if (dtype.kind == Kind::boolean) return 0;
  if (is_integer(dtype)) return 1;
  return is_complex(dtype) ? 3 : 2;
}

DType promote(DType a, DType b) {
  if (category(a) < category(b) || (category(a) == category(b) && is_weak(a))) std::swap(a, b);
  if (a == b || is_weak(b)) return a;
  if (is_weak(a)) return is_complex(a) && category(b) == 2 ? complex_of(b.size) : strengthen(a);
  if (b.kind == Kind::boolean) return a;
  if (is_integer(a)) return promote_integers(a, b);
  const std::uint32_t both = std::max(precision(a), precision(b));
  if (is_complex(a)) return complex_of(both);
  if (both > 2) return {Kind::real, both};
  return is_half(b) ? dtype_of<float>() : a;  // Neither 16-bit float holds the other.
}

DType strengthen(DType dtype) {
  return is_weak(dtype) ? DType{dtype.kind, is_complex(dtype) ? 16U : 8U} : dtype;
}

DType to_inexact(DType dtype) {
  return category(dtype) < 2 ? DType{Kind::real, std::min(2 * dtype.size, 8U)} : dtype;
}

std::uint32_t natural_alignment(DType dtype) {
  return is_complex(dtype) ? dtype.size / 2 : dtype.size;
}

DType dtype_of_operand(const Operand& operand) {
  if (operand.array != nullptr) return operand.array->dtype();
  return std::visit([](const auto& number) { return number.dtype; }, operand.number);
}

void require_number(std::string_view name, DType dtype) {
  const std::uint32_t size = natural_alignment(strengthen(dtype));
  const std::uint32_t least = is_complex(dtype) ? 4 : category(dtype) == 2 ? 2 : 1;
  if (dtype.kind == Kind::record || size < least || size > 8 || !std::has_single_bit(size)) {
    fail<ArgumentError>("{}: there is no arithmetic on {}", name, dtype.name());
  }
}

void require_same_kind(std::string_view name, DType result, DType out) {
  if (result == out) return;
  if (result.kind == Kind::record || out.kind == Kind::record || category(out) < category(result) ||
      (result.kind == Kind::integer && out.kind == Kind::unsigned_integer)) {
    fail<ArgumentError>("{}: the result is {}, which cannot be written to an array of {}", name,
                        result.name(), out.name());
  }
}

Scalar to_scalar(std::string_view name, const Number& number, DType dtype) {
  Scalar scalar{};
  std::byte* out = scalar.bytes.data();
  if (std::visit([&](const auto& value) { return store_number(value, dtype, out); }, number) ||
      store_changed(as_inexact(number), dtype, out)) {
    return scalar;
  }
  fail<ArgumentError>("{}: {} does not fit in {}", name,
                      std::visit([](const auto& value) { return to_text(value); }, number),
                      dtype.name());
}

}  // namespace cukiln::detail
