// `cvt` (ISA 9.7.9, 6.5).

#include <cmath>
#include <limits>

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/float_formats.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

U64 largest(Type type) { return ~U64{0} >> (64 - type.bits + (type.is_signed() ? 1 : 0)); }

/// Limits a value of type `from` to those that `to` can hold.
Value clamp_integer(Decoder& d, Value value, Type from, Type to) {
  if (largest(to) < largest(from)) value = minimum(d, from, value, d.constant(from, largest(to)));
  if (from.is_signed() && (!to.is_signed() || to.bits < from.bits)) {
    value = maximum(d, from, value, d.constant(from, to.is_signed() ? ~largest(to) : 0));
  }
  return value;
}

Value integer_to_integer(Decoder& d, Type to, Type from) {
  Value value = d.read(1, from);
  if (d.take("sat")) value = clamp_integer(d, value, from, to);
  if (to.bits == 64) return from.bits == 64 ? value : widen(d, value, from);
  return extend_to_slot(d, from.bits == 64 ? low_word(d, value) : value, to);
}

Value round_to_integer(Decoder& d, Value value, Type type, Rounding rounding) {
  const Operation operations[] = {
      on_floats(type, []<class T>(T x) { return std::rint(x); }),
      on_floats(type, []<class T>(T x) { return std::trunc(x); }),
      on_floats(type, []<class T>(T x) { return std::floor(x); }),
      on_floats(type, []<class T>(T x) { return std::ceil(x); }),
  };
  return d.apply(operations[static_cast<U32>(rounding)], {value});
}

std::optional<Rounding> take_integer_rounding(Decoder& d) {
  const auto position = d.take_any({"rni", "rzi", "rmi", "rpi"});
  return position ? std::optional(static_cast<Rounding>(*position)) : std::nullopt;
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
  const std::optional<Rounding> rounding = take_integer_rounding(d);
  if (!rounding) d.reject("needs a rounding mode");
  const bool flushes = d.take("ftz");
  Value value = read_float(d, 1, from, 0, flushes && from == ptx::f32);
  if (rounding != Rounding::toward_zero) value = round_to_integer(d, value, from, *rounding);

  const U64 top_bit = to.is_signed() ? ~largest(to) : largest(to) / 2 + 1;
  const Value for_nan = d.constant(to, from == ptx::f64 || to.bits == 64 ? top_bit : 0);
  value = d.apply(
      from == ptx::f32 ? on_integers(to, truncate<float>) : on_integers(to, truncate<double>),
      {value, for_nan});
  return clamp_integer(d, value, whole_slot(to), to);
}

Value integer_to_float(Decoder& d, Type to, Type from) {
  const Rounding rounding = take_rounding(d);
  d.take("ftz");  // No integer is subnormal.
  Value value = d.read(1, from);
  if (rounding != Rounding::nearest && from.bits < 64) {
    // The host compiler's ways to convert unsigned 32-bit vectors assume the default rounding.
    value = widen(d, value, from);
    from = ptx::s32.with_bits(64);
  }
  const Operation convert =
      to == ptx::f32 ? on_integers(from, []<class T>(T x) { return static_cast<float>(x); })
                     : on_integers(from, []<class T>(T x) { return static_cast<double>(x); });
  value = Clamping(d).apply(d, apply_rounded(d, rounding, convert, {&value, 1}), to);
  return to.is_half() ? narrow_to_half(d, value, to, rounding) : value;
}

Value float_to_float(Decoder& d, Type to, Type from) {
  const Rounding rounding = take_rounding(d);
  const std::optional<Rounding> to_integer = take_integer_rounding(d);
  const bool flushes = d.take("ftz");
  const Clamping clamping(d);

  const auto convert = [&](std::size_t position) {
    Value value = read_float(d, position, from, 0, flushes && from == ptx::f32);
    if (to_integer) value = round_to_integer(d, value, from, *to_integer);
    if (from == ptx::f32 && to != ptx::f32) {
      value = d.apply(lanewise([](float x) { return double{x}; }), {value});
    } else if (from != ptx::f32 && to == ptx::f32) {
      const Operation narrow = lanewise([](double x) { return static_cast<float>(x); });
      value = apply_rounded(d, rounding, narrow, {&value, 1});
    }
    value = clamping.apply(d, value, to);
    if (to.is_half()) return narrow_to_half(d, value, to, rounding);
    return flushes && to == ptx::f32 ? flush_subnormal(d, value, to) : value;
  };
  const Value first = convert(1);
  return to.is_pair ? pack(d, convert(2), first, 16) : first;
}

void decode_cvt(Decoder& d) {
  const Type to = d.type(0);
  const Type from = d.type(1);
  if (to.is_predicate() || from.is_predicate() || from.is_pair || d.take("pack")) d.refuse();
  if (from.is_float())
    return d.write(to, (to.is_float() ? float_to_float : float_to_integer)(d, to, from));
  d.write(to, (to.is_float() ? integer_to_float : integer_to_integer)(d, to, from));
}

constexpr Opcode opcodes[] = {{"cvt", decode_cvt}};

}  // namespace

Opcodes conversion_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
