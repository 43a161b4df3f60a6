// Integer and extended-precision arithmetic (ISA 9.7.1, 9.7.2).

#include <algorithm>

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

template <class T>
using Unsigned = std::make_unsigned_t<T>;

/// A type that holds any product of two values of type T.
template <class T>
using Doubled =
    std::conditional_t<sizeof(T) == 4, std::conditional_t<std::is_signed_v<T>, S64, U64>,
                       std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>>;

/// Arithmetic needs a type with or without a sign, and has none for bytes.
Type number_type(Decoder& d) {
  const Type type = d.integer_type();
  if (type.kind == Type::Kind::untyped || type.bits < 16) d.refuse();
  return type;
}

Value add_saturating(Decoder& d, Value a, Value b, bool subtracts) {
  const auto clamped = [](S32 x, S32 y, S32 sign) {
    return static_cast<S32>(std::clamp<S64>(x + S64{y} * sign, INT32_MIN, INT32_MAX));
  };
  if (d.type() != ptx::s32) d.refuse();
  return d.apply(lanewise(clamped), {a, b, d.constant(ptx::s32, subtracts ? -1 : 1)});
}

/// `a + b` or `a - b`, saturating or with the carry flag as the instruction asks.
Value sum(Decoder& d, Type type, Value a, Value b, bool subtracts) {
  if (d.take("sat")) return add_saturating(d, a, b, subtracts);
  const bool carries_in = d.opcode().ends_with('c');
  const bool carries_out = d.take("cc");
  if (!carries_in && !carries_out) return subtracts ? subtract(d, a, b) : add(d, a, b);

  // The manual speaks of a borrow, but the hardware adds the complement, so its flag means "no
  // borrow". NVIDIA's own 128-bit division relies on that when it follows `subc.cc` with `addc`.
  if (subtracts) b = logical_not(d, b);
  const Value carry_in = carries_in ? d.slots().carry() : d.constant(ptx::u32, subtracts ? 1 : 0);
  const auto add_three = []<class T>(T x, T y, U32 in) -> T { return x + y + in; };
  const auto carry = []<class T>(T x, T y, U32 in) -> U32 { return x + y < x || x + y + in < in; };
  const Value total = d.apply(on_unsigned(type, add_three), {a, b, carry_in});
  if (carries_out) d.copy(d.apply(on_unsigned(type, carry), {a, b, carry_in}), d.slots().carry());
  return total;
}

void decode_sum(Decoder& d) {
  const Type type = number_type(d);
  const Value a = d.read(1, whole_slot(type));
  const Value b = d.read(2, whole_slot(type));
  d.write(type, sum(d, type, a, b, d.opcode().starts_with("sub")));
}

enum class Part : U8 { low, high, wide };

Value product(Decoder& d, Type type, Part part) {
  const Value a = d.read(1, type);
  const Value b = d.read(2, type);
  const Operation low = multiplication(slot_width(type));
  if (part == Part::low) return d.apply(low, {a, b});
  if (type.bits < 32) {
    const Value whole = d.apply(low, {a, b});
    return part == Part::wide ? whole : unpack(d, whole, type.bits, 1);
  }
  if (part == Part::wide) return d.apply(wide_multiplication(type.is_signed()), {a, b});
  const auto high = []<class T>(T x, T y) {
    return static_cast<T>(Doubled<T>{x} * y >> (sizeof(T) * 8));
  };
  return d.apply(on_integers(type, high), {a, b});
}

Value product24(Decoder& d, Type type, Part part) {
  const auto multiply = []<class T>(T x, T y, U32 shift) {
    const auto low24 = [](T value) { return Doubled<T>{static_cast<T>(U32(value) << 8) >> 8}; };
    return static_cast<U32>(low24(x) * low24(y) >> shift);
  };
  if (part == Part::wide || type.bits != 32) d.refuse();
  return d.apply(
      type.is_signed() ? lanewise_as<S32>(multiply) : lanewise_as<U32>(multiply),
      {d.read(1, type), d.read(2, type), d.constant(ptx::u32, part == Part::low ? 0 : 16)});
}

/// `mul`, `mad` and their variants.
void decode_product(Decoder& d) {
  const Type type = number_type(d);
  const auto part = static_cast<Part>(d.take_one({"lo", "hi", "wide"}));
  Value result = d.opcode().ends_with("24") ? product24(d, type, part) : product(d, type, part);
  const Type result_type = part == Part::wide ? type.with_bits(type.bits * 2) : type;
  if (d.opcode().starts_with("mad")) {
    result = sum(d, result_type, result, d.read(3, whole_slot(result_type)), false);
  }
  d.write(result_type, result);
}

template <class Function>
void decode_binary(Decoder& d, Function function) {
  const Type type = number_type(d);
  d.write(type, d.apply(on_integers(type, function), {d.read(1, type), d.read(2, type)}));
}

// The manual leaves division by zero to the machine. NVIDIA's gives all ones.
void decode_div(Decoder& d) {
  decode_binary(d, []<class T>(T x, T y) -> T {
    if (y == 0) return ~T{0};
    return std::is_signed_v<T> && y == ~T{0} ? 0 - static_cast<Unsigned<T>>(x) : x / y;
  });
}

void decode_rem(Decoder& d) {
  decode_binary(d, []<class T>(T x, T y) -> T {
    if (y == 0) return ~T{0};
    return std::is_signed_v<T> && y == ~T{0} ? 0 : x % y;
  });
}

void decode_extreme(Decoder& d) {
  const Type type = number_type(d);
  const Value a = d.read(1, type);
  const Value b = d.read(2, type);
  d.write(type, (d.opcode() == "min" ? minimum : maximum)(d, type, a, b));
}

void decode_neg(Decoder& d) {
  const Type type = number_type(d);
  if (!type.is_signed()) d.refuse();
  d.write(type, subtract(d, d.constant(type, 0), d.read(1, whole_slot(type))));
}

void decode_abs(Decoder& d) {
  const Type type = number_type(d);
  if (!type.is_signed()) d.refuse();
  const Value a = d.read(1, type);
  d.write(type, maximum(d, type, a, subtract(d, d.constant(type, 0), a)));
}

void decode_sad(Decoder& d) {
  const Type type = number_type(d);
  const Value a = d.read(1, type);
  const Value b = d.read(2, type);
  const Value c = d.read(3, type);
  d.write(type, add(d, distance(d, type, a, b), c));
}

/// `dp4a` and `dp2a`: the dot product of the parts of `a` with bytes of `b`, plus `c`.
void decode_dot_product(Decoder& d) {
  const unsigned terms = d.opcode() == "dp4a" ? 4 : 2;
  const unsigned first_byte = terms == 2 ? d.take_one({"lo", "hi"}) * 2 : 0;
  const auto part = [&](std::size_t operand, unsigned bits, unsigned index) {
    const Value field = unpack(d, d.read(operand, ptx::b32), bits, index);
    return extend_to_slot(d, field, d.integer_type(operand - 1).with_bits(bits));
  };
  Value total = d.read(3, ptx::b32);
  for (unsigned i = 0; i < terms; ++i) {
    total = d.apply(lanewise([](U32 x, U32 y, U32 z) { return x * y + z; }),
                    {part(1, 32 / terms, i), part(2, 8, first_byte + i), total});
  }
  d.write(ptx::b32, total);
}

constexpr Opcode opcodes[] = {
    {"add", decode_sum},      {"addc", decode_sum},         {"sub", decode_sum},
    {"subc", decode_sum},     {"mul", decode_product},      {"mad", decode_product},
    {"madc", decode_product}, {"mul24", decode_product},    {"mad24", decode_product},
    {"div", decode_div},      {"rem", decode_rem},          {"min", decode_extreme},
    {"max", decode_extreme},  {"neg", decode_neg},          {"abs", decode_abs},
    {"sad", decode_sad},      {"dp4a", decode_dot_product}, {"dp2a", decode_dot_product},
};

}  // namespace

Opcodes integer_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
