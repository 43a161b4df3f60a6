#pragma once

// The two 16-bit floating-point formats, which the host has no portable arithmetic for. As on a
// GPU, a NaN keeps its payload to and from a double, and loses it to and from a float.

#include <algorithm>
#include <limits>
#include <type_traits>

#include "cpu/executor/lanes.hpp"

namespace cukiln::cpu {

/// In the order of PTX's `.rn`, `.rz`, `.rm` and `.rp`.
enum class Rounding : U32 { nearest, toward_zero, down, up };

/// The layout of a float or a double.
template <class Float>
struct HostFormat {
  using Bits = std::conditional_t<sizeof(Float) == sizeof(U32), U32, U64>;
  static constexpr int bits = sizeof(Float) * 8;
  static constexpr int fraction_bits = std::numeric_limits<Float>::digits - 1;
  static constexpr int bias = std::numeric_limits<Float>::max_exponent - 1;
  static constexpr Bits sign_bit = Bits{1} << (bits - 1);
  static constexpr Bits leading_bit = Bits{1} << fraction_bits;
  static constexpr Bits quiet_bit = leading_bit / 2;
  static constexpr Bits infinity = sign_bit - leading_bit;
  static constexpr Bits canonical_nan = sign_bit - 1;
};

template <int fraction_bits>
struct HalfFormat {
  static constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  static constexpr U32 sign_bit = 0x8000;
  static constexpr U32 leading_bit = 1U << fraction_bits;
  static constexpr U32 infinity = sign_bit - leading_bit;
  static constexpr U32 canonical_nan = sign_bit - 1;

  /// Ignores the bits above the low 16.
  template <class Float>
  static Float widen(U32 half) {
    using Host = HostFormat<Float>;
    using Bits = typename Host::Bits;
    // A bfloat is the top of a float, and so even its NaNs stay as they are.
    if constexpr (bias == Host::bias) {
      return std::bit_cast<Float>(half << 16);
    } else {
      constexpr Bits rebias = Bits{Host::bias - bias} << Host::fraction_bits;
      constexpr auto smallest_normal = std::bit_cast<Float>(rebias + Host::leading_bit);
      const Bits sign = Bits{half & sign_bit} << (Host::bits - 16);
      const Bits magnitude = half & (sign_bit - 1);
      const Bits aligned = magnitude << (Host::fraction_bits - fraction_bits);
      const auto subnormal =
          std::bit_cast<Float>(aligned + rebias + Host::leading_bit) - smallest_normal;
      const Bits nan = std::is_same_v<Float, float>
                           ? Host::canonical_nan
                           : sign | Host::infinity | Host::quiet_bit | aligned;
      const Bits finite =
          magnitude < leading_bit ? std::bit_cast<Bits>(subnormal) : aligned + rebias;
      const Bits number = sign | (magnitude == infinity ? Host::infinity : finite);
      return std::bit_cast<Float>(magnitude > infinity ? nan : number);
    }
  }

  template <class Float>
  static U32 narrow(Float value, Rounding rounding) {
    using Host = HostFormat<Float>;
    using Bits = typename Host::Bits;
    using Signed = std::make_signed_t<Bits>;
    constexpr Signed extra_bits = Host::fraction_bits - fraction_bits;
    const auto bits = std::bit_cast<Bits>(value);
    const Bits sign = bits >> (Host::bits - 16) & sign_bit;
    const Bits magnitude = bits & ~Host::sign_bit;
    const Signed exponent = std::max<Signed>(magnitude >> Host::fraction_bits, 1);
    const Bits significand = magnitude - (static_cast<Bits>(exponent - 1) << Host::fraction_bits);

    // A subnormal result has the lowest exponent, and loses as many more bits as it lies below it.
    const Signed above_lowest = exponent - Host::bias + bias - 1;
    const Signed lost_bits =
        std::clamp<Signed>(extra_bits - above_lowest, extra_bits, Host::fraction_bits + 2);
    const Bits lost_mask = (Bits{1} << lost_bits) - 1;
    const bool nearest = rounding == Rounding::nearest;
    const bool outward = rounding == (sign != 0 ? Rounding::down : Rounding::up);
    const Bits to_even = lost_mask / 2 + (significand >> lost_bits & 1);
    const Bits kept = (significand + (nearest ? to_even : outward ? lost_mask : 0)) >> lost_bits;

    // The leading bit of `kept` adds one to the exponent, and so does a carry out of the fraction.
    const Bits rounded = (std::max<Signed>(above_lowest, 0) << fraction_bits) + kept;
    const bool may_overflow = nearest | outward | (magnitude == Host::infinity);
    const Bits number = sign | std::min<Bits>(rounded, may_overflow ? infinity : infinity - 1);
    const Bits payload = (bits | Host::quiet_bit) >> extra_bits & (leading_bit - 1);
    const Bits nan = std::is_same_v<Float, float> ? canonical_nan : sign | infinity | payload;
    return magnitude > Host::infinity ? nan : number;
  }
};

using Float16 = HalfFormat<10>;
using BFloat16 = HalfFormat<7>;

}  // namespace cukiln::cpu
