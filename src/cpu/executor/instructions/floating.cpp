// Floating-point and half-precision arithmetic (ISA 9.7.3, 9.7.4). An approximate instruction is
// computed to full precision, which is within the manual's bounds but not bit-equal to a GPU.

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

/// Applies `operation` to each element, with the modifiers that all the arithmetic shares.
void decode_operation(Decoder& d, const Operation& operation) {
  const Type type = float_type(d);
  const Rounding rounding = take_rounding(d);
  const bool flushes = d.take("ftz");
  const Clamping clamping(d);

  std::array<Value, 2> results;
  for (unsigned element = 0; element < element_count(type); ++element) {
    std::vector<Value> inputs(operation.arity);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = read_float(d, i + 1, type, element, flushes);
    }
    Value result = clamping.apply(d, apply_rounded(d, rounding, operation, inputs), type);
    if (type.is_half()) result = narrow_to_half(d, result, type, rounding);
    results[element] = flushes ? flush_subnormal(d, result, type) : result;
  }
  d.write(type, type.is_pair ? pack(d, results[0], results[1], 16) : results[0]);
}

template <class Function>
void decode_exact(Decoder& d, Function function) {
  decode_operation(d, on_floats(float_type(d), function));
}

template <class Function>
void decode_approximate(Decoder& d, Function function) {
  d.take("approx");
  decode_exact(d, function);
}

void decode_add(Decoder& d) {
  decode_exact(d, []<class T>(T a, T b) { return a + b; });
}

void decode_sub(Decoder& d) {
  decode_exact(d, []<class T>(T a, T b) { return a - b; });
}

void decode_mul(Decoder& d) {
  decode_exact(d, []<class T>(T a, T b) { return a * b; });
}

void decode_fma(Decoder& d) {
  if (!d.type().is_half()) {
    return decode_exact(d, []<class T>(T a, T b, T c) { return std::fma(a, b, c); });
  }
  // The product is exact. Rounding the sum to odd keeps the later rounding to a half correct.
  decode_operation(d, lanewise([](double a, double b, double c) {
                     const double product = a * b;
                     const double sum = product + c;
                     const double part = sum - product;
                     const double error = (product - (sum - part)) + (c - part);
                     if (!(std::abs(error) > 0)) return sum;
                     const bool rounded_outward = (error < 0) != (sum < 0);
                     return std::bit_cast<double>((std::bit_cast<U64>(sum) - rounded_outward) | 1);
                   }));
}

void decode_div(Decoder& d) {
  if (d.take("approx")) {
    // The hardware multiplies by a reciprocal, which underflows for the largest divisors.
    return decode_operation(d, lanewise([](float a, float b) {
                              return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
                            }));
  }
  d.take("full");
  decode_exact(d, []<class T>(T a, T b) { return a / b; });
}

void decode_neg(Decoder& d) {
  decode_exact(d, []<class T>(T a) { return -a; });
}

void decode_abs(Decoder& d) {
  decode_exact(d, []<class T>(T a) { return std::abs(a); });
}

void decode_copysign(Decoder& d) {
  decode_exact(d, []<class T>(T sign, T magnitude) { return std::copysign(magnitude, sign); });
}

/// A NaN loses to a number, unless `.NaN` is given, and -0 is less than +0.
template <bool is_minimum, bool keeps_nan>
constexpr auto extreme = []<class T>(T a, T b) {
  if (keeps_nan && std::isunordered(a, b)) return std::numeric_limits<T>::quiet_NaN();
  const bool is_less = a < b || (a == b && std::signbit(a));
  return std::isnan(b) || (!std::isnan(a) && is_less == is_minimum) ? a : b;
};

template <bool is_minimum>
void decode_extreme(Decoder& d) {
  if (d.take("NaN")) return decode_exact(d, extreme<is_minimum, true>);
  decode_exact(d, extreme<is_minimum, false>);
}

void decode_rcp(Decoder& d) {
  decode_approximate(d, []<class T>(T a) { return 1 / a; });
}

void decode_sqrt(Decoder& d) {
  decode_approximate(d, []<class T>(T a) { return std::sqrt(a); });
}

void decode_rsqrt(Decoder& d) {
  decode_approximate(d, []<class T>(T a) { return static_cast<T>(1 / std::sqrt(double{a})); });
}

/// For `.2pi`, which gives an angle in whole turns.
template <class T>
double radians(T turns) {
  return 2 * std::numbers::pi * (turns - std::trunc(turns));
}

void decode_sin(Decoder& d) {
  if (d.take("2pi"))
    return decode_approximate(d, []<class T>(T a) -> T { return std::sin(radians(a)); });
  decode_approximate(d, []<class T>(T a) { return std::sin(a); });
}

void decode_cos(Decoder& d) {
  if (d.take("2pi"))
    return decode_approximate(d, []<class T>(T a) -> T { return std::cos(radians(a)); });
  decode_approximate(d, []<class T>(T a) { return std::cos(a); });
}

void decode_tanh(Decoder& d) {
  decode_approximate(d, []<class T>(T a) { return std::tanh(a); });
}

void decode_lg2(Decoder& d) {
  decode_approximate(d, []<class T>(T a) { return std::log2(a); });
}

void decode_ex2(Decoder& d) {
  decode_approximate(d, []<class T>(T a) { return std::exp2(a); });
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
