// Floating-point and half-precision arithmetic (ISA 9.7.3, 9.7.4). An approximate instruction is
// computed to about full precision, which is within the manual's bounds but not bit-equal to a GPU.

#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/float_formats.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

Type float_type(Decoder& d) {
  if (!d.type().is_float()) d.refuse();
  return d.type();
}

/// `Function` under `.ftz.f32`. It is one op, since fast maths puts `.ftz` on all arithmetic.
template <class Function, class Twice, class... Floats>
struct Flushing {
  float operator()(Floats... operands) const {
    const float result = Function{}(flushed(operands)...);
    if constexpr (std::is_void_v<Twice>) {
      return flushed(result);
    } else {
      return flushed_result(result, Twice{}(flushed(operands)...));
    }
  }
};

template <class Twice, class Function, class... Floats>
Operation flushing(float (Function::* /*call*/)(Floats...) const) {
  return lanewise(Flushing<Function, Twice, Floats...>{});
}

/// What happens to a result after the operation itself.
struct Finish {
  Rounding rounding = Rounding::nearest;
  bool saturates = false;
  bool rectifies = false;
};

Finish take_finish(Decoder& d) {
  const Type type = d.type();
  const Rounding rounding = take_rounding(d).value_or(Rounding::nearest);
  if (type.is_half() && rounding != Rounding::nearest) d.refuse();
  return {rounding, type != ptx::f64 && !is_bfloat(type) && d.take("sat")};
}

/// Applies `operation` to each element. It sees to `.ftz` itself, except for halves.
void decode_operation(Decoder& d, const Operation& operation, Finish finish = {}) {
  const Type type = float_type(d);
  const bool flushes = type.is_half() && take_flush(d, type);
  std::array<Value, 2> results;
  for (unsigned element = 0; element < element_count(type); ++element) {
    std::vector<Value> inputs(operation.arity);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = read_float(d, i + 1, type, element, flushes);
    }
    Value result = apply_rounded(d, finish.rounding, operation, inputs);
    if (flushes) result = flush_for_half(d, result);
    if (finish.saturates) result = saturate(d, result);
    if (finish.rectifies) result = rectify(d, result);
    results[element] = type.is_half() ? narrow_to_half(d, result, type, finish.rounding) : result;
  }
  d.write(type, type.is_pair ? pack(d, results[0], results[1], 16) : results[0]);
}

/// For a lambda of the form `[]<class T>(T...)`. `Twice` is as for `flushed_result`.
template <class Twice = void, class Function>
void decode_generic(Decoder& d, Function function, Finish finish = {},
                    Meaning meaning = Meaning::pure) {
  const Type type = float_type(d);
  const bool flushes = type == ptx::f32 && d.take("ftz");
  decode_operation(d,
                   flushes ? flushing<Twice>(&Function::template operator()<float>)
                           : on_floats(computed_type(type), function, meaning),
                   finish);
}

// Arithmetic. For `bf16`, compute capability 8.0 has only `fma`.

void decode_add(Decoder& d) {
  if (is_bfloat(d.type())) d.refuse();
  decode_generic(
      d, []<class T>(T a, T b) { return with_gpu_nan(a + b, a, b); }, take_finish(d),
      Meaning::float_add);
}

void decode_sub(Decoder& d) {
  if (is_bfloat(d.type())) d.refuse();
  decode_generic(
      d, []<class T>(T a, T b) { return with_gpu_nan(a - b, a, b); }, take_finish(d),
      Meaning::float_subtract);
}

void decode_mul(Decoder& d) {
  if (is_bfloat(d.type())) d.refuse();
  const auto multiply = []<class T>(T a, T b) { return with_gpu_nan(a * b, a, b); };
  const auto twice = [](float a, float b) { return 2 * a * b; };
  decode_generic<decltype(twice)>(d, multiply, take_finish(d), Meaning::float_multiply);
}

/// `a * b + c - rounded`, with the right sign and zero only if that is exact.
double fma_error(float a, float b, float c, float rounded) {
  const double product = double{a} * b;
  const double sum = product + c;
  const double part = sum - product;
  return (sum - rounded) + ((product - (sum - part)) + (c - part));
}

/// `fma.rm.f32`, which every `expf` has, without the slow change of the host's rounding mode. It
/// rounds the negation up, which also gives a zero its sign.
float fuse_downward(float a, float b, float c) {
  const float nearest = std::fma(-a, b, -c);
  const auto bits = std::bit_cast<S32>(nearest);
  const U32 step = fma_error(-a, b, -c, nearest) > 0 ? (bits >> 31 | 1) : 0;
  return with_gpu_nan(-std::bit_cast<float>(bits + step));
}

/// Rounds `a * b + c` to odd, which keeps a later rounding to a half correct.
float fuse_for_half(float a, float b, float c) {
  const double sum = double{a} * b + c;
  const auto rounded = static_cast<float>(sum);
  const double error = fma_error(a, b, c, rounded);
  const U32 is_inexact = std::abs(error) > 0 ? 1 : 0;
  const U32 went_outward = error * sum < 0 ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<U32>(rounded) - went_outward) | is_inexact);
}

void decode_fma(Decoder& d) {
  Finish finish = take_finish(d);
  if (d.type().is_half()) {
    finish.rectifies = !finish.saturates && d.take("relu");
    const auto fuse = [](float a, float b, float c) { return fuse_for_half(a, b, c); };
    return decode_operation(d, lanewise(fuse), finish);
  }
  if (d.type() == ptx::f32 && finish.rounding == Rounding::down && !d.has("ftz")) {
    const auto fuse = [](float a, float b, float c) { return fuse_downward(a, b, c); };
    return decode_operation(d, lanewise(fuse), {.saturates = finish.saturates});
  }
  const auto fuse = []<class T>(T a, T b, T c) { return with_gpu_nan(std::fma(a, b, c), a, c, b); };
  const auto twice = [](float a, float b, float c) { return std::fma(2 * a, b, 2 * c); };
  decode_generic<decltype(twice)>(d, fuse, finish, Meaning::float_fma);
}

void decode_neg(Decoder& d) {
  decode_generic(d, []<class T>(T a) { return with_gpu_nan(-a, a); });
}

void decode_abs(Decoder& d) {
  decode_generic(d, []<class T>(T a) { return with_gpu_nan(std::abs(a), a); });
}

void decode_copysign(Decoder& d) {
  const auto copy = []<class T>(T sign, T magnitude) { return std::copysign(magnitude, sign); };
  if (d.type().is_half()) d.refuse();
  decode_operation(d, on_floats(d.type(), copy));
}

/// A NaN loses to a number, unless `.NaN` is given, and -0 is less than +0.
template <bool is_minimum, bool keeps_nan>
constexpr auto extreme = []<class T>(T a, T b) {
  using Bits = typename HostFormat<T>::Bits;
  const auto x = std::bit_cast<Bits>(a);
  const auto y = std::bit_cast<Bits>(b);
  const T of_equals = std::bit_cast<T>(is_minimum ? x | y : x & y);
  const T ordered = (is_minimum ? b < a : b > a) ? b : a;
  const T chosen = std::isnan(keeps_nan ? b : a) ? b : ordered;
  return with_gpu_nan(a == b ? of_equals : chosen, a, b);
};

template <bool is_minimum>
void decode_extreme(Decoder& d) {
  if (d.type() != ptx::f64 && d.take("NaN")) return decode_generic(d, extreme<is_minimum, true>);
  decode_generic(d, extreme<is_minimum, false>);
}

// Division and roots, which are either rounded or approximate.

Finish take_precision(Decoder& d) {
  if (d.type().is_half()) d.refuse();
  if (d.type() == ptx::f32 && d.take(d.opcode() == "div" ? "full" : "approx")) return {};
  const std::optional<Rounding> rounding = take_rounding(d);
  if (!rounding) d.reject("needs a rounding mode");
  return {*rounding};
}

/// For an instruction that is only ever approximate, and only on floats or halves.
template <class Function>
void decode_approximate(Decoder& d, Function /*function*/, bool has_halves = false) {
  const Type type = d.type();
  if (type == ptx::f64 || is_bfloat(type) || (type.is_half() && !has_halves)) d.refuse();
  d.take_one({"approx"});
  const bool flushes = type == ptx::f32 && d.take("ftz");
  decode_operation(d, flushes ? flushing<void>(&Function::operator()) : lanewise(Function{}));
}

/// `.approx.ftz.f64` sees and gives only the high word of a double.
template <class Function>
void decode_on_high_word(Decoder& d, Function /*function*/) {
  const auto apply = [](U64 bits) {
    constexpr U64 high_word = ~U64{0} << 32;
    const double result = flushed(Function{}(flushed(std::bit_cast<double>(bits & high_word))));
    const U64 nan = HostFormat<double>::canonical_nan;
    return (std::isnan(result) ? nan : std::bit_cast<U64>(result)) & high_word;
  };
  d.take_one({"approx"});
  decode_operation(d, lanewise(apply));
}

void decode_div(Decoder& d) {
  if (d.type() == ptx::f32 && d.take("approx")) {
    // The hardware multiplies by a reciprocal, which underflows for the largest divisors.
    const auto divide = [](float a, float b) {
      return with_gpu_nan(std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b);
    };
    return decode_operation(
        d, d.take("ftz") ? flushing<void>(&decltype(divide)::operator()) : lanewise(divide));
  }
  const auto divide = []<class T>(T a, T b) { return with_gpu_nan(a / b, b, a); };
  const auto twice = [](float a, float b) { return 2 * a / b; };
  decode_generic<decltype(twice)>(d, divide, take_precision(d));
}

void decode_rcp(Decoder& d) {
  const auto invert = []<class T>(T a) { return with_gpu_nan(1 / a, a); };
  const auto twice = [](float a) { return 2 / a; };
  if (d.type() == ptx::f64 && d.take("ftz")) return decode_on_high_word(d, invert);
  decode_generic<decltype(twice)>(d, invert, take_precision(d));
}

void decode_sqrt(Decoder& d) {
  decode_generic(d, []<class T>(T a) { return with_gpu_nan(std::sqrt(a), a); }, take_precision(d));
}

void decode_rsqrt(Decoder& d) {
  const auto invert_root = []<class T>(T a) { return with_gpu_nan(1 / std::sqrt(a), a); };
  if (d.type() == ptx::f64 && d.take("ftz")) return decode_on_high_word(d, invert_root);
  if (d.type().is_half() || !d.take("approx")) d.refuse();
  decode_generic(d, invert_root);
}

// Elementary functions. `exp` and `log` compile to `ex2` and `lg2`, so those two are series that
// vectorise, where the host's library would take one lane at a time.

/// For `.2pi`, which gives an angle in whole turns.
double radians(float turns) { return 2 * std::numbers::pi * (turns - std::trunc(turns)); }

template <class Function>
void decode_circular(Decoder& d, Function /*function*/) {
  if (!d.take("2pi"))
    return decode_approximate(d, [](float a) { return with_gpu_nan(Function{}(a)); });
  decode_approximate(
      d, [](float a) { return with_gpu_nan(static_cast<float>(Function{}(radians(a)))); });
}

void decode_sin(Decoder& d) {
  decode_circular(d, [](auto angle) { return std::sin(angle); });
}

void decode_cos(Decoder& d) {
  decode_circular(d, [](auto angle) { return std::cos(angle); });
}

void decode_tanh(Decoder& d) {
  decode_approximate(d, [](float a) { return with_gpu_nan(std::tanh(a)); }, true);
}

template <class... Rest>
constexpr double polynomial(double x, double constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return constant + x * polynomial(x, rest...);
  }
}

void decode_ex2(Decoder& d) {
  const auto power = [](float a) {
    // Adding this rounds to an integer, and leaves that in the low bits as a biased exponent.
    constexpr double shifter = 0x1.8p52 + HostFormat<double>::bias;
    const double x = std::clamp(a, -160.0F, 160.0F);
    const double shifted = x + shifter;
    const double rest = (x - (shifted - shifter)) * std::numbers::ln2;
    const double series =
        polynomial(rest, 1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320);
    const auto scale = std::bit_cast<double>(std::bit_cast<U64>(shifted) << 52);
    return with_gpu_nan(static_cast<float>(series * scale));
  };
  decode_approximate(d, power, true);
}

void decode_lg2(Decoder& d) {
  decode_approximate(d, [](float a) {
    using Format = HostFormat<float>;
    constexpr U32 root_half = std::bit_cast<U32>(std::numbers::sqrt2_v<float> / 2);
    const bool is_subnormal = a < std::numeric_limits<float>::min();
    const auto bits = std::bit_cast<U32>(is_subnormal ? a * 0x1p24F : a);
    // Splits off a power of two, to leave a factor within the square root of two of one.
    const S32 exponent = static_cast<S32>(bits - root_half) >> Format::fraction_bits;
    const double factor = std::bit_cast<float>(bits - exponent * Format::leading_bit);
    const double s = (factor - 1) / (factor + 1);
    const double series = s * polynomial(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11);
    const auto finite =
        static_cast<float>(exponent - (is_subnormal ? 24 : 0) + series * std::numbers::log2e);

    constexpr float infinity = std::numeric_limits<float>::infinity();
    const float special = a == 0 ? -infinity : with_gpu_nan(std::sqrt(a));
    return ((a > 0) & (a < infinity)) ? finite : special;
  });
}

void decode_testp(Decoder& d) {
  constexpr U32 zero = 1, subnormal = 2, normal = 4, infinite = 8, nan = 16;
  const auto is_among = []<class T>(T a, U32 classes) {
    return (classes & __builtin_fpclassify(nan, infinite, normal, subnormal, zero, a)) != 0;
  };
  // The manual counts zeros as normal.
  constexpr U32 classes[] = {~(infinite | nan), infinite, ~nan, nan, normal | zero, subnormal};
  const auto test =
      d.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = float_type(d);
  d.write(ptx::pred, d.apply(on_floats(type, is_among),
                             {d.read(1, type), d.constant(ptx::b32, classes[test])}));
}

constexpr Opcode opcodes[] = {
    {"add", decode_add},
    {"sub", decode_sub},
    {"mul", decode_mul},
    {"fma", decode_fma},
    {"mad", decode_fma},
    {"div", decode_div},
    {"neg", decode_neg},
    {"abs", decode_abs},
    {"copysign", decode_copysign},
    {"min", decode_extreme<true>},
    {"max", decode_extreme<false>},
    {"rcp", decode_rcp},
    {"sqrt", decode_sqrt},
    {"rsqrt", decode_rsqrt},
    {"sin", decode_sin},
    {"cos", decode_cos},
    {"tanh", decode_tanh},
    {"lg2", decode_lg2},
    {"ex2", decode_ex2},
    {"testp", decode_testp},
};

}  // namespace

Opcodes floating_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
