#include "cpu/executor/instructions/float_formats.hpp"

#include <cfenv>

#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

// The mode cannot leak: a warp stops running only between instructions. Nor can the host compiler
// move arithmetic across the change, since each handler is a call that it cannot see into.
void set_rounding(Warp& /*warp*/, const Op& op, Mask /*lanes*/) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(modes[op.immediate]);
}

bool is_bfloat(Type type) { return type.kind == Type::Kind::bfloat; }

}  // namespace

Rounding take_rounding(Decoder& d) {
  return static_cast<Rounding>(d.take_any({"rn", "rz", "rm", "rp"}).value_or(0));
}

Value apply_rounded(Decoder& d, Rounding rounding, const Operation& operation,
                    std::span<const Value> inputs) {
  if (rounding == Rounding::nearest) return d.apply(operation, inputs);
  d.emit(set_rounding).immediate = static_cast<U32>(rounding);
  Operation rounded = operation;
  rounded.meaning = Meaning::effect;  // So that it stays between the two changes.
  const Value result = d.apply(rounded, inputs);
  d.emit(set_rounding).immediate = static_cast<U32>(Rounding::nearest);
  return result;
}

Value read_float(Decoder& d, std::size_t position, Type type, unsigned element, bool flushes) {
  Value value = d.read(position, type.is_half() ? ptx::b32 : type);
  if (element != 0) value = unpack(d, value, 16, element);
  if (flushes) value = flush_subnormal(d, value, type);
  if (!type.is_half()) return value;
  return d.apply(is_bfloat(type) ? lanewise([](U32 x) { return BFloat16::widen(x); })
                                 : lanewise([](U32 x) { return Float16::widen(x); }),
                 {value});
}

Value narrow_to_half(Decoder& d, Value value, Type type, Rounding rounding) {
  return d.apply(is_bfloat(type)
                     ? lanewise([](double x, Rounding mode) { return BFloat16::narrow(x, mode); })
                     : lanewise([](double x, Rounding mode) { return Float16::narrow(x, mode); }),
                 {value, d.constant(ptx::u32, static_cast<U32>(rounding))});
}

Value flush_subnormal(Decoder& d, Value value, Type type) {
  const auto flush = []<class T>(T x, T exponent, T sign) { return x & exponent ? x : x & sign; };
  const U64 exponent = type == ptx::f64   ? U64{0x7FF} << 52
                       : type == ptx::f32 ? 0xFFU << 23
                       : is_bfloat(type)  ? BFloat16::infinity
                                          : Float16::infinity;
  const U64 sign = U64{1} << (type.bits / element_count(type) - 1);
  return d.apply(on_unsigned(type, flush),
                 {value, d.constant(type, exponent), d.constant(type, sign)});
}

Value Clamping::apply(Decoder& d, Value value, Type type) const {
  const auto saturate = []<class T>(T x) -> T { return x > 0 ? std::min<T>(x, 1) : 0; };
  const auto rectify = []<class T>(T x) -> T { return x <= 0 ? 0 : x; };
  if (saturates) value = d.apply(on_floats(type, saturate), {value});
  if (rectifies) value = d.apply(on_floats(type, rectify), {value});
  return value;
}

}  // namespace cukiln::cpu
