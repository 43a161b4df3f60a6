#pragma once

// Whether two runs of a kernel gave the same result.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cukiln/dtype.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
};

/// Memory that is read as numbers. A complex one counts as its two parts.
class Elements {
 public:
  Elements(std::string_view bytes, DType dtype)
      : bytes_(bytes), kind_(dtype.kind), size_(dtype.size / (is_complex() ? 2 : 1)) {}

  std::size_t count() const { return bytes_.size() / size_; }
  std::size_t position_of(std::size_t i) const { return is_complex() ? i / 2 : i; }
  std::string_view bits(std::size_t i) const { return bytes_.substr(i * size_, size_); }

  bool are_floats() const {
    return (is_complex() || kind_ == Kind::real || kind_ == Kind::bfloat) && size_ >= 2 &&
           size_ <= sizeof(double);
  }

  /// Room for another order of summing.
  double usual_tolerance() const {
    return kind_ == Kind::bfloat ? 3e-2 : size_ == 2 ? 4e-3 : size_ == 4 ? 1e-4 : 1e-10;
  }

  double number(std::size_t i) const {
    if (size_ != 2) return size_ == sizeof(float) ? read<float>(i) : read<double>(i);
    const int half = read<std::uint16_t>(i);
    const int digits = kind_ == Kind::bfloat ? 7 : 10;
    const int top = (1 << (15 - digits)) - 1;
    const int exponent = (half >> digits) & top;
    const int fraction = half & ((1 << digits) - 1);
    if (exponent == top && fraction != 0) return std::numeric_limits<double>::quiet_NaN();
    const double magnitude = exponent == top
                                 ? std::numeric_limits<double>::infinity()
                                 : std::ldexp(fraction + (exponent != 0 ? 1 << digits : 0),
                                              std::max(exponent, 1) - top / 2 - digits);
    return half >> 15 != 0 ? -magnitude : magnitude;
  }

  std::string text(std::size_t i) const {
    if (are_floats()) return format("{:.{}g}", number(i), size_ == sizeof(double) ? 17 : 9);
    if (kind_ == Kind::record || size_ > sizeof(std::uint64_t)) return "";
    const auto value = read<std::uint64_t>(i);
    const std::size_t spare = 64 - 8 * size_;
    return kind_ == Kind::integer ? format("{}", static_cast<std::int64_t>(value << spare) >> spare)
                                  : format("{}", value);
  }

 private:
  using Kind = DType::Kind;

  bool is_complex() const { return kind_ == Kind::complex; }

  template <class T>
  T read(std::size_t i) const {
    T value{};
    bits(i).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string_view bytes_;
  Kind kind_;
  std::size_t size_;
};

/// The median size of the numbers that differ. Those are results, where others may be garbage that
/// nothing wrote, and a sum that cancels keeps an error that is small only beside them.
inline double typical_magnitude(const Elements& first, const Elements& second) {
  std::vector<double> sizes;
  for (std::size_t i = 0; i < first.count(); ++i) {
    if (first.bits(i) == second.bits(i)) continue;
    const double a = std::abs(first.number(i));
    const double b = std::abs(second.number(i));
    if (std::isfinite(a) && std::isfinite(b)) sizes.push_back(std::min(a, b));
  }
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>((sizes.size() - 1) / 2);
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

/// The first element that is not the same in both. A NaN agrees with a NaN, and with nothing else.
inline std::optional<std::size_t> first_difference(const Elements& first, const Elements& second,
                                                   Tolerance tolerance) {
  const double relative = tolerance.relative.value_or(first.usual_tolerance());
  if (first.are_floats() && !tolerance.absolute)
    tolerance.absolute = relative * typical_magnitude(first, second);
  for (std::size_t i = 0; i < first.count(); ++i) {
    if (first.bits(i) == second.bits(i)) continue;
    if (!first.are_floats()) return i;
    const double a = first.number(i);
    const double b = second.number(i);
    if (std::isnan(a) && std::isnan(b)) continue;
    if (!std::isfinite(a) || !std::isfinite(b) ||
        std::abs(a - b) > tolerance.absolute.value_or(0) + relative * std::abs(a)) {
      return i;
    }
  }
  return std::nullopt;
}

}  // namespace cukiln::detail
