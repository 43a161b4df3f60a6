#include "runtime/numbers.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "support/format.hpp"

namespace cukiln::detail {
namespace {

using Kind = DType::Kind;
using Magnitude = unsigned __int128;

Magnitude magnitude_of(const Integer& number) { return Magnitude{number.high} << 64 | number.low; }

template <class T>
bool store(T value, std::byte* out) {
  std::memcpy(out, &value, sizeof value);
  return true;
}

Magnitude largest(DType type) {
  if (type.kind == Kind::boolean) return 1;
  return ~Magnitude{0} >> (128 - 8 * type.size + (type.kind == Kind::integer ? 1 : 0));
}

Magnitude most_negative(DType type) { return type.kind == Kind::integer ? largest(type) + 1 : 0; }

bool store_whole(bool negative, Magnitude magnitude, DType type, std::byte* out) {
  if (magnitude > (negative ? most_negative(type) : largest(type))) return false;
  const Magnitude bits = negative ? 0 - magnitude : magnitude;
  switch (type.size) {
    case 1: return store(static_cast<std::uint8_t>(bits), out);
    case 2: return store(static_cast<std::uint16_t>(bits), out);
    case 4: return store(static_cast<std::uint32_t>(bits), out);
    case 8: return store(static_cast<std::uint64_t>(bits), out);
    default: return store(bits, out);
  }
}

/// Rounds to the nearest 16-bit float with this many bits of fraction, ties to even.
bool store_16_bit_float(double value, int fraction_bits, std::byte* out) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const int infinity = 0x7fff >> fraction_bits << fraction_bits;
  if (!std::isfinite(value)) {
    return store<std::uint16_t>(std::isnan(value) ? 0x7fff : sign | infinity, out);
  }
  const int least_exponent = 2 - (1 << (14 - fraction_bits));
  const int exponent = value == 0 ? least_exponent : std::max(std::ilogb(value), least_exponent);
  // The significand's leading bit adds the 1 that the exponent field lacks, as does a carry.
  const auto significand =
      static_cast<int>(std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent)));
  const int bits = ((exponent - least_exponent) << fraction_bits) + significand;
  return bits < infinity && store<std::uint16_t>(sign | bits, out);
}

bool store_real(double value, DType type, std::byte* out) {
  if (type.size == sizeof(double)) return store(value, out);
  if (type.size == sizeof(float)) {
    const auto rounded = static_cast<float>(value);
    return std::isinf(rounded) == std::isinf(value) && store(rounded, out);
  }
  return type.size == 2 && store_16_bit_float(value, type.kind == Kind::bfloat ? 7 : 10, out);
}

std::string decimal(Magnitude value) {
  std::string digits;
  do {
    digits.insert(digits.begin(), static_cast<char>('0' + value % 10));
    value /= 10;
  } while (value != 0);
  return digits;
}

}  // namespace

bool store_number(const Integer& number, DType type, std::byte* out) {
  if (is_whole(type)) return store_whole(number.negative, magnitude_of(number), type, out);
  const auto size = static_cast<double>(magnitude_of(number));
  return store_number(Inexact{number.dtype, number.negative ? -size : size, 0}, type, out);
}

bool store_number(const Inexact& number, DType type, std::byte* out) {
  if (type.kind == Kind::complex) {
    const DType part{Kind::real, type.size / 2};
    return store_real(number.real, part, out) && store_real(number.imag, part, out + part.size);
  }
  if (number.imag != 0 || type.kind == Kind::record) return false;
  if (!is_whole(type)) return store_real(number.real, type, out);
  const double size = std::fabs(number.real);
  return size == std::trunc(size) && size < 0x1p128 &&
         store_whole(number.real < 0, static_cast<Magnitude>(size), type, out);
}

std::string to_text(const Integer& number) {
  return (number.negative ? "-" : "") + decimal(magnitude_of(number));
}

std::string to_text(const Inexact& number) {
  if (number.dtype.kind == Kind::complex) return format("{}{:+}j", number.real, number.imag);
  return format("{}", number.real);
}

std::string describe_range(DType type) {
  if (type.kind == Kind::boolean) return "true or false";
  if (is_whole(type)) {
    return format("an integer from {}{} to {}", type.kind == Kind::integer ? "-" : "",
                  decimal(most_negative(type)), decimal(largest(type)));
  }
  return format("a {}number in the range of {}", type.kind == Kind::complex ? "" : "real ",
                type.name());
}

}  // namespace cukiln::detail
