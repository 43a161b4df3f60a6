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

Type type_of(Value value) { return value.width == Width::bits64 ? ptx::f64 : ptx::f32; }

constexpr float smallest_normal_half = 0x1p-14F;

Value flush_below(Decoder& d, Value value, float limit) {
  const auto flush = [](float x, float least) {
    return with_gpu_nan(std::abs(x) < least ? std::copysign(0.0F, x) : x);
  };
  return d.apply(lanewise(flush), {value, d.constant(ptx::f32, std::bit_cast<U32>(limit))});
}

template <class Format>
Operation half_widening(unsigned element) {
  return element == 0 ? lanewise([](U32 x) { return Format::template widen<float>(x); })
                      : lanewise([](U32 x) { return Format::template widen<float>(x >> 16); });
}

template <class Format>
Value narrow(Decoder& d, Value value, Rounding rounding) {
  if (rounding == Rounding::nearest && type_of(value) == ptx::f32) {
    return d.apply(lanewise([](float x) { return Format::narrow(x, Rounding::nearest); }), {value});
  }
  const auto directed = []<class T>(T x, Rounding mode) { return Format::narrow(x, mode); };
  return d.apply(on_floats(type_of(value), directed),
                 {value, d.constant(ptx::u32, static_cast<U32>(rounding))});
}

}  // namespace

std::optional<Rounding> take_rounding(Decoder& d) {
  const auto position = d.take_any({"rn", "rz", "rm", "rp"});
  return position ? std::optional(static_cast<Rounding>(*position)) : std::nullopt;
}

bool take_flush(Decoder& d, Type type) {
  return type.kind == Type::Kind::floating && type != ptx::f64 && d.take("ftz");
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
  if (type.is_half()) {
    value = d.apply((is_bfloat(type) ? half_widening<BFloat16> : half_widening<Float16>)(element),
                    {value});
  }
  if (!flushes) return value;
  return flush_below(d, value,
                     type.is_half() ? smallest_normal_half : std::numeric_limits<float>::min());
}

// The limit is the least value that rounds to a normal number at full precision.
Value flush_for_half(Decoder& d, Value value) {
  return flush_below(d, value, smallest_normal_half * (1 - 0x1p-12F));
}

Value narrow_to_half(Decoder& d, Value value, Type type, Rounding rounding) {
  return (is_bfloat(type) ? narrow<BFloat16> : narrow<Float16>)(d, value, rounding);
}

Value saturate(Decoder& d, Value value) {
  const auto limit = []<class T>(T x) -> T { return x > 0 ? std::min<T>(x, 1) : 0; };
  return d.apply(on_floats(type_of(value), limit), {value});
}

Value rectify(Decoder& d, Value value) {
  return d.apply(lanewise([](float x) { return x <= 0 ? 0 : x; }), {value});
}

}  // namespace cukiln::cpu
