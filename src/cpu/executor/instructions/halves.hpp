#pragma once

// The two 16-bit floating-point formats, which the host has no portable arithmetic for.

#include <algorithm>

#include "cpu/executor/lanes.hpp"

namespace cukiln::cpu {

/// In the order of PTX's `.rn`, `.rz`, `.rm` and `.rp`.
enum class Rounding : U32 { nearest, toward_zero, down, up };

template <int fraction_bits>
struct HalfFormat {
  static constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  static constexpr U32 sign_bit = 0x8000;
  static constexpr U32 infinity = 0x7FFF >> fraction_bits << fraction_bits;
  static constexpr U32 canonical_nan = 0x7FFF;

  static double widen(U32 half) {
    const U32 magnitude = half & ~sign_bit & 0xFFFF;
    const int exponent = static_cast<int>(magnitude >> fraction_bits);
    const U32 fraction = magnitude & ((1U << fraction_bits) - 1);
    const U32 significand = exponent == 0 ? fraction : fraction | 1U << fraction_bits;
    const U64 unit_exponent = std::max(exponent, 1) - bias - fraction_bits + 1023;
    const U64 finite = std::bit_cast<U64>(significand * std::bit_cast<double>(unit_exponent << 52));
    const U64 special = U64{0x7FF} << 52 | U64{fraction} << (52 - fraction_bits);
    return std::bit_cast<double>(U64{half & sign_bit} << 48 |
                                 (magnitude >= infinity ? special : finite));
  }

  static U32 narrow(double value, Rounding rounding) {
    const U64 bits = std::bit_cast<U64>(value);
    const U32 sign = bits >> 48 & sign_bit;
    const int exponent = static_cast<int>(bits >> 52 & 0x7FF);
    const U64 fraction = bits & ((U64{1} << 52) - 1);
    if (exponent == 0x7FF) return fraction != 0 ? canonical_nan : sign | infinity;

    // A subnormal result has the lowest exponent, and loses as many more bits as it lies below it.
    const int half_exponent = exponent - 1023 + bias;
    const int lost_bits = std::min(52 - fraction_bits + std::max(1 - half_exponent, 0), 63);
    const U64 significand = exponent == 0 ? fraction : fraction | U64{1} << 52;
    const U64 kept = significand >> lost_bits;
    const U64 lost = significand - (kept << lost_bits);

    const bool nearest = rounding == Rounding::nearest;
    const bool outward = rounding == (sign != 0 ? Rounding::down : Rounding::up);
    const bool increments =
        nearest ? lost + (kept & 1) > U64{1} << (lost_bits - 1) : outward && lost != 0;
    // The leading bit of `kept` adds one to the exponent, and so does a carry out of the fraction.
    const U64 exponent_field = static_cast<U64>(std::max(half_exponent - 1, 0)) << fraction_bits;
    const U64 magnitude = exponent_field + kept + (increments ? 1 : 0);
    return sign | std::min<U64>(magnitude, nearest || outward ? infinity : infinity - 1);
  }
};

using Float16 = HalfFormat<10>;
using BFloat16 = HalfFormat<7>;

}  // namespace cukiln::cpu
