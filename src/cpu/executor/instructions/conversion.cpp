// `cvt` (ISA 9.7.9, 6.5).

#include "cpu/executor/instructions/conversion.hpp"

#include <cmath>
#include <limits>

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/float_formats.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

Value integer_to_integer(Decoder& d, Type to, Type from) {
  Value value = d.read(1, from);
  if (d.take("sat")) value = clamp_integer(d, value, from, to);
  if (to.bits == 64) return from.bits == 64 ? value : widen(d, value, from);
  return extend_to_slot(d, from.bits == 64 ? low_word(d, value) : value, to);
}

Value round_to_integer(Decoder& d, Value value, Type type, Rounding rounding) {
  const Operation operations[] = {
      on_floats(type, []<class T>(T x) { return with_gpu_nan(std::rint(x), x); }),
      on_floats(type, []<class T>(T x) { return with_gpu_nan(std::trunc(x), x); }),
      on_floats(type, []<class T>(T x) { return with_gpu_nan(std::floor(x), x); }),
      on_floats(type, []<class T>(T x) { return with_gpu_nan(std::ceil(x), x); }),
  };
  return d.apply(operations[static_cast<U32>(rounding)], {value});
}

std::optional<Rounding> take_integer_rounding(Decoder& d) {
  const auto position = d.take_any({"rni", "rzi", "rmi", "rpi"});
  return position ? std::optional(static_cast<Rounding>(*position)) : std::nullopt;
}

Rounding required(Decoder& d, std::optional<Rounding> rounding) {
  if (!rounding) d.reject("needs a rounding mode");
  return *rounding;
}

/// Truncates and saturates, where the host's own conversion would be undefined.
template <class Float>
constexpr auto truncate = []<class T>(Float x, T for_nan) -> T {
  using Limits = std::numeric_limits<T>;
  constexpr Float past_largest = Float{2} * static_cast<Float>(U64{1} << (Limits::digits - 1));
  if (std::isnan(x)) return for_nan;
  if (x <= static_cast<Float>(Limits::min())) return Limits::min();
  return x >= past_largest ? Limits::max() : static_cast<T>(x);
};

Value float_to_integer(Decoder& d, Type to, Type from) {
  d.take("sat");  // It always saturates.
  const Rounding rounding = required(d, take_integer_rounding(d));
  Value value = read_float(d, 1, from, 0, from == ptx::f32 && d.take("ftz"));
  if (rounding != Rounding::toward_zero) {
    value = round_to_integer(d, value, computed_type(from), rounding);
  }

  const U64 top_bit = to.is_signed() ? ~largest(to) : largest(to) / 2 + 1;
  const Value for_nan = d.constant(to, from == ptx::f64 || to.bits == 64 ? top_bit : 0);
  value = d.apply(
      from == ptx::f64 ? on_integers(to, truncate<double>) : on_integers(to, truncate<float>),
      {value, for_nan});
  return clamp_integer(d, value, whole_slot(to), to);
}

Value integer_to_float(Decoder& d, Type to, Type from) {
  const Rounding rounding = required(d, take_rounding(d));
  if (to == ptx::f32) d.take("ftz");  // No integer is subnormal.
  Value value = d.read(1, from);
  if (rounding != Rounding::nearest && from.bits < 64) {
    // The host compiler's ways to convert unsigned 32-bit vectors assume the default rounding.
    value = widen(d, value, from);
    from = ptx::s32.with_bits(64);
  }
  const Operation convert =
      to == ptx::f64 ? on_integers(from, []<class T>(T x) { return static_cast<double>(x); })
                     : on_integers(from, []<class T>(T x) { return static_cast<float>(x); });
  value = apply_rounded(d, rounding, convert, {&value, 1});
  if (d.take("sat")) value = saturate(d, value);
  return to.is_half() ? narrow_to_half(d, value, to, rounding) : value;
}

Value to_double(Decoder& d, Type from, bool flushes) {
  if (from.is_half()) {
    return d.apply(lanewise([](U32 x) { return Float16::widen<double>(x); }),
                   {d.read(1, ptx::b32)});
  }
  return d.apply(lanewise([](float x) { return double{x}; }), {read_float(d, 1, from, 0, flushes)});
}

Value double_to_float(Decoder& d, bool flushes) {
  const auto narrow = [](double x) { return static_cast<float>(x); };
  const auto narrow_and_flush = [](double x) {
    return flushed_result(static_cast<float>(x), static_cast<float>(x + x));
  };
  const Value value = d.read(1, ptx::f64);
  return apply_rounded(d, required(d, take_rounding(d)),
                       flushes ? lanewise(narrow_and_flush) : lanewise(narrow), {&value, 1});
}

/// To a half, or from two floats to a pair.
Value to_halves(Decoder& d, Type to, Type from, bool flushes) {
  const Rounding rounding = required(d, take_rounding(d));
  const bool saturates = !to.is_pair && !is_bfloat(to) && d.take("sat");
  const bool rectifies = from == ptx::f32 && d.take("relu");
  const bool stays_finite = from == ptx::f32 && d.take("satfinite");
  const auto convert = [&](std::size_t position) {
    Value value = read_float(d, position, from, 0, flushes);
    if (saturates) value = saturate(d, value);
    if (rectifies) value = rectify(d, value);
    value = narrow_to_half(d, value, to, rounding);
    if (!stays_finite) return value;
    const auto limit = [](U32 x, U32 infinity) { return (x & 0x7FFF) == infinity ? x - 1 : x; };
    const U32 infinity = is_bfloat(to) ? BFloat16::infinity : Float16::infinity;
    return d.apply(lanewise(limit), {value, d.constant(ptx::b32, infinity)});
  };
  const Value first = convert(1);
  return to.is_pair ? pack(d, convert(2), first, 16) : first;
}

Value float_to_float(Decoder& d, Type to, Type from) {
  const bool flushes = (to == ptx::f32 || from == ptx::f32) && d.take("ftz");
  // On its way to `f16`, a GPU flushes nothing.
  if (to.is_half() && !from.is_half()) return to_halves(d, to, from, flushes && is_bfloat(to));

  Value value;
  if (to == ptx::f64 && from != ptx::f64) {
    value = to_double(d, from, flushes);
  } else if (to == ptx::f32 && from == ptx::f64) {
    value = double_to_float(d, flushes);
  } else {
    value = read_float(d, 1, from, 0, flushes && from == ptx::f32);
  }
  if (const auto rounding = to == from ? take_integer_rounding(d) : std::nullopt) {
    value = round_to_integer(d, value, computed_type(to), *rounding);
  }
  if (d.take("sat")) value = saturate(d, value);
  return to.is_half() ? narrow_to_half(d, value, to, Rounding::nearest) : value;
}

/// A `tf32` is a float with the low 13 bits clear. As on a GPU, a NaN is only cut short, and then
/// stepped down by `.satfinite` like an infinity.
void decode_tf32(Decoder& d) {
  const auto round = [](U32 x, bool stays_finite) {
    constexpr U32 unit = 1U << 13;
    const auto is_finite = [](U32 bits) { return std::isfinite(std::bit_cast<float>(bits)); };
    const U32 rounded = (is_finite(x) ? x + unit / 2 : x) & ~(unit - 1);
    return stays_finite && !is_finite(rounded) ? rounded - unit : rounded;
  };
  if (d.type() != ptx::f32 || !d.take("rna")) d.refuse();
  d.write(ptx::b32, d.apply(lanewise(round),
                            {d.read(1, ptx::f32), d.constant(ptx::pred, d.take("satfinite"))}));
}

/// `cvt.pack` saturates two integers and shifts them in below the third operand, if there is one.
void decode_pack(Decoder& d) {
  // Types of less than a byte exist only here, so the parser takes them for modifiers.
  const auto small = d.take_any({"u2", "u4", "s2", "s4"});
  const Type to =
      small ? (*small < 2 ? ptx::u32 : ptx::s32).with_bits(2U << (*small % 2)) : d.integer_type(0);
  const std::size_t next = small ? 0 : 1;
  const bool has_rest = to.bits < 16;
  if (!d.take("sat") || to.bits > 16 || d.type(next) != ptx::s32) d.refuse();
  if (has_rest && d.type(next + 1) != ptx::b32) d.refuse();

  const auto field = [&](std::size_t position) {
    return unpack(d, clamp_integer(d, d.read(position, ptx::s32), ptx::s32, to), to.bits, 0);
  };
  const Value high = field(1);
  const Value both = pack(d, field(2), high, to.bits);
  d.write(ptx::b32, has_rest ? pack(d, both, d.read(3, ptx::b32), 2 * to.bits) : both);
}

/// Compute capability 8.0 makes pairs only from floats, and converts `bf16` only to and from them.
bool can_convert(Type to, Type from) {
  if (to.is_pair || is_bfloat(to)) return from == ptx::f32;
  if (is_bfloat(from)) return to == ptx::f32 && !from.is_pair;
  return !to.is_predicate() && !from.is_predicate() && !from.is_pair;
}

void decode_cvt(Decoder& d) {
  if (d.take("pack")) return decode_pack(d);
  if (d.take("tf32")) return decode_tf32(d);
  const Type to = d.type(0);
  const Type from = d.type(1);
  if (!can_convert(to, from)) d.refuse();
  if (from.is_float())
    return d.write(to, (to.is_float() ? float_to_float : float_to_integer)(d, to, from));
  d.write(to, (to.is_float() ? integer_to_float : integer_to_integer)(d, to, from));
}

constexpr Opcode opcodes[] = {{"cvt", decode_cvt}};

}  // namespace

Value clamp_integer(Decoder& d, Value value, Type from, Type to) {
  if (largest(to) < largest(from)) value = minimum(d, from, value, d.constant(from, largest(to)));
  if (from.is_signed() && (!to.is_signed() || to.bits < from.bits)) {
    value = maximum(d, from, value, d.constant(from, to.is_signed() ? ~largest(to) : 0));
  }
  return value;
}

Opcodes conversion_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
