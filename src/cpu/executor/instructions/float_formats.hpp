#pragma once

// Floating-point modifiers and formats, mostly as steps before and after the operation itself. This
// is what keeps the number of handlers small.

#include <cmath>

#include "cpu/executor/decoder.hpp"
#include "cpu/executor/instructions/halves.hpp"

namespace cukiln::cpu {

// For one lane.

/// Replaces a NaN with the one that a GPU gives: for floats, always the same.
inline float with_gpu_nan(float result, auto... /*operands*/) {
  return std::isnan(result) ? std::bit_cast<float>(HostFormat<float>::canonical_nan) : result;
}

/// For doubles, it is the last NaN among `operands`, made quiet.
inline double with_gpu_nan(double result, auto... operands) {
  using Format = HostFormat<double>;
  U64 nan = Format::sign_bit | Format::infinity;
  ((nan = std::isnan(operands) ? std::bit_cast<U64>(operands) : nan), ...);
  return std::isnan(result) ? std::bit_cast<double>(nan | Format::quiet_bit) : result;
}

template <class Float>
Float flushed(Float x) {
  return std::abs(x) < std::numeric_limits<Float>::min() ? std::copysign(Float{0}, x) : x;
}

/// A GPU rounds to full precision before it flushes, so it flushes some results that the coarser
/// subnormals round up to a normal number. Computing `twice` the result tells them apart.
inline float flushed_result(float result, float twice) {
  constexpr float smallest = std::numeric_limits<float>::min();
  return std::abs(twice) < 2 * smallest ? std::copysign(0.0F, result) : result;
}

// For an instruction.

constexpr unsigned element_count(Type type) { return type.is_pair ? 2 : 1; }
constexpr bool is_bfloat(Type type) { return type.kind == Type::Kind::bfloat; }

/// Halves are computed as floats, which have enough bits that rounding twice does no harm.
constexpr Type computed_type(Type type) { return type.is_half() ? ptx::f32 : type; }

std::optional<Rounding> take_rounding(Decoder& d);

/// Takes `.ftz`, if `type` is one that can have it.
bool take_flush(Decoder& d, Type type);

/// Applies an operation on floats or doubles with the host's rounding mode set.
Value apply_rounded(Decoder& d, Rounding rounding, const Operation& operation,
                    std::span<const Value> inputs);

/// One element of a floating-point operand, in its computed type.
Value read_float(Decoder& d, std::size_t position, Type type, unsigned element, bool flushes);

/// `.ftz`, for a float that is about to be rounded to the nearest `f16`.
Value flush_for_half(Decoder& d, Value value);

/// Rounds a float or a double to the bits of one element of the half type `type`.
Value narrow_to_half(Decoder& d, Value value, Type type, Rounding rounding);

/// `.sat` and `.relu`, for a float or a double.
Value saturate(Decoder& d, Value value);
Value rectify(Decoder& d, Value value);

}  // namespace cukiln::cpu
