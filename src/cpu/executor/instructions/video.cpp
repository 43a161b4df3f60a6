// Video instructions (ISA 9.7.18).
//
// Recent GPUs have no circuits for the scalar ones. NVIDIA's assembler emulates them, for compute
// capability 8.0 and 9.0 alike, and departs from the manual in several ways. We follow the
// assembler, since that is what kernels get; each departure is marked "On a GPU".

#include <algorithm>

#include "cpu/executor/instructions/conversion.hpp"
#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

constexpr Type s64 = ptx::s32.with_bits(64);
constexpr Type u64 = ptx::u32.with_bits(64);

/// The types of the result and of the two operands.
struct Types {
  Type result;
  std::array<Type, 2> operands;
};

Types take_types(Decoder& d) {
  // `vset` names no type for its result. On a GPU, it has that of the first operand.
  const std::size_t first = d.opcode().starts_with("vset") ? 0 : 1;
  const Types types{d.type(0), {d.type(first), d.type(first + 1)}};
  for (const Type type : {types.result, types.operands[0], types.operands[1]}) {
    if (type != ptx::u32 && type != ptx::s32) d.refuse();
  }
  return types;
}

/// The selector of an operand, such as `.b0`, or nothing.
std::string_view selector_of(Decoder& d, std::size_t position) {
  const Operand& operand = d.operand(position);
  return operand.kind == Operand::Kind::reg ? std::string_view(operand.name) : "";
}

Operand without_selector(Operand operand) {
  if (operand.kind == Operand::Kind::reg) operand.name.clear();
  return operand;
}

Value read_word(Decoder& d, std::size_t position) {
  Operand operand = without_selector(d.operand(position));
  if (d.opcode() == "vmad") operand.negated = false;
  return d.read(operand, ptx::b32);
}

/// A byte or a half of a word, or all of it.
struct Part {
  unsigned bits = 32;
  unsigned index = 0;

  U32 mask() const { return ~0U >> (32 - bits) << (bits * index); }
};

Value extract(Decoder& d, Value word, Part part, Type type) {
  if (part.bits == 32) return word;
  const Value field = unpack(d, word, part.bits, part.index);
  return type.is_signed() ? extend_to_slot(d, field, type.with_bits(part.bits)) : field;
}

/// Replaces a part of `word` with the bits of `value` that are `shift` places below it.
Value merge(Decoder& d, Value word, Part part, Value value, unsigned shift) {
  const auto insert = [](U32 base, U32 x, U32 places, U32 mask) {
    return (base & ~mask) | (x << places & mask);
  };
  return d.apply(lanewise(insert),
                 {word, value, d.constant(ptx::u32, shift), d.constant(ptx::b32, part.mask())});
}

/// Takes the comparison of `vset`, as a bit for each outcome that satisfies it: less, equal, more.
U32 take_outcomes(Decoder& d) {
  if (!d.opcode().starts_with("vset")) return 0;
  return 1 + d.take_one({"lt", "eq", "le", "gt", "ne", "ge"});
}

/// The main step of most instructions, in a signed type that it cannot overflow.
Value combine(Decoder& d, Type type, Value a, Value b, U32 outcomes) {
  const auto is = [&](std::string_view name) { return d.opcode().starts_with(name); };
  if (is("vadd")) return add(d, a, b);
  if (is("vsub")) return subtract(d, a, b);
  if (is("vmin")) return minimum(d, type, a, b);
  if (is("vmax")) return maximum(d, type, a, b);
  if (is("vabsdiff")) return distance(d, type, a, b);
  if (is("vavrg")) {
    const auto round_outward = [](S32 sum) { return (sum >> 1) + (sum >= 0 ? sum & 1 : 0); };
    return d.apply(lanewise(round_outward), {add(d, a, b)});
  }
  const auto compare = []<class T>(T x, T y, U32 wanted) -> T {
    return (wanted & (x < y ? 1 : x == y ? 2 : 4)) != 0;
  };
  return d.apply(on_integers(type, compare), {a, b, d.constant(ptx::u32, outcomes)});
}

// Scalar instructions, which are computed in 64 bits.

Part part_of(Decoder& d, std::size_t position) {
  constexpr std::array<std::string_view, 6> names{".b0", ".b1", ".b2", ".b3", ".h0", ".h1"};
  const std::string_view selector = selector_of(d, position);
  if (selector.empty()) return {};
  if (std::ranges::count(names, selector) == 0) d.reject("has a selector that is not valid");
  return {selector[1] == 'b' ? 8U : 16U, static_cast<unsigned>(selector[2] - '0')};
}

Value read_part(Decoder& d, std::size_t position, Type type) {
  return extract(d, read_word(d, position), part_of(d, position), type);
}

Value wrap_to_signed_word(Decoder& d, Value value) {
  return widen(d, low_word(d, value), ptx::s32);
}

/// The optional last step, with the third operand: a second operation, or a merge.
void finish_scalar(Decoder& d, Type type, Value value) {
  const Part part = part_of(d, 0);
  if (part.bits != 32) {
    // On a GPU, `.h1` takes the high half of the result instead of the low one.
    const unsigned shift = part.bits == 8 ? 8 * part.index : 0;
    value = merge(d, d.read(3, ptx::b32), part, low_word(d, value), shift);
  } else if (const auto second = d.take_any({"add", "min", "max"})) {
    const Value c = widen(d, d.read(3, type), type);
    const Type wide = type.with_bits(64);
    value = low_word(
        d, *second == 0 ? add(d, value, c) : (*second == 1 ? minimum : maximum)(d, wide, value, c));
  } else {
    value = low_word(d, value);
  }
  d.write(without_selector(d.operand(0)), ptx::b32, value);
}

Value saturate_scalar(Decoder& d, Type type, Value value) {
  // On a GPU, a negative value counts as too large for a part, and none for an unsigned word.
  if (const Part part = part_of(d, 0); part.bits != 32) {
    return minimum(d, u64, value, d.constant(u64, largest(type.with_bits(part.bits))));
  }
  return type.is_signed() ? clamp_integer(d, value, s64, type)
                          : maximum(d, s64, value, d.constant(s64, 0));
}

void decode_scalar(Decoder& d) {
  const auto [type, sources] = take_types(d);
  const Value a = widen(d, read_part(d, 1, sources[0]), sources[0]);
  const Value b = widen(d, read_part(d, 2, sources[1]), sources[1]);
  Value value = combine(d, s64, a, b, take_outcomes(d));
  if (d.opcode() != "vset" && d.take("sat")) value = saturate_scalar(d, type, value);
  // On a GPU, only a signed word of a sum reaches the second operation.
  if (d.opcode() == "vadd" || d.opcode() == "vsub") value = wrap_to_signed_word(d, value);
  finish_scalar(d, type, value);
}

void decode_shift(Decoder& d) {
  const auto [type, sources] = take_types(d);
  if (sources[1] != ptx::u32) d.refuse();
  const Value a = widen(d, read_part(d, 1, sources[0]), sources[0]);
  const Value b = read_part(d, 2, ptx::u32);
  const Value amount = d.take_one({"wrap", "clamp"}) == 0
                           ? logical_and(d, b, d.constant(ptx::u32, 31))
                           : minimum(d, ptx::u32, b, d.constant(ptx::u32, 32));
  // Lanes that are switched off hold any amount, hence the `& 63`.
  Value value = d.apply(d.opcode() == "vshl" ? lanewise([](U64 x, U32 n) { return x << (n & 63); })
                                             : lanewise([](S64 x, U32 n) { return x >> (n & 63); }),
                        {a, amount});
  if (d.take("sat")) {
    // The result has 34 bits. On a GPU, it saturates to a word even on its way to a part.
    value = d.apply(lanewise([](U64 x) { return static_cast<S64>(x << 30) >> 30; }), {value});
    value = wrap_to_signed_word(d, clamp_integer(d, value, s64, type));
  }
  finish_scalar(d, type, value);
}

void decode_vmad(Decoder& d) {
  const auto sources = take_types(d).operands;
  const bool negates_product = d.operand(1).negated != d.operand(2).negated;
  const bool negates_addend = d.operand(3).negated;
  const bool adds_one = d.take("po");
  if (negates_product + negates_addend + adds_one > 1 || !selector_of(d, 3).empty()) d.refuse();
  const bool is_signed =
      sources[0].is_signed() || sources[1].is_signed() || negates_product || negates_addend;

  // On a GPU, a whole word is signed whatever its type.
  const Value product = d.apply(lanewise([](S32 x, S32 y) { return S64{x} * y; }),
                                {read_part(d, 1, sources[0]), read_part(d, 2, sources[1])});
  const Value c = widen(d, read_word(d, 3), ptx::s32);
  Value value = negates_product  ? subtract(d, c, product)
                : negates_addend ? subtract(d, product, c)
                                 : add(d, product, c);
  if (adds_one) value = add(d, value, d.constant(s64, 1));
  if (const auto scale = d.take_any({"shr7", "shr15"})) {
    const auto shift = []<class T>(T x, bool far) { return far ? x >> 15 : x >> 7; };
    value =
        d.apply(on_integers(is_signed ? s64 : u64, shift), {value, d.constant(ptx::pred, *scale)});
  }
  if (d.take("sat")) value = clamp_integer(d, value, s64, is_signed ? ptx::s32 : ptx::u32);
  d.write(ptx::b32, low_word(d, value));
}

// SIMD instructions, on two halves or four bytes.

/// The numbers in an operand's selector, last first, or else `count` of them from `first` up.
std::vector<unsigned> selected(Decoder& d, std::size_t position, unsigned count, unsigned first) {
  const std::string_view selector = selector_of(d, position);
  std::vector<unsigned> numbers;
  if (selector.empty()) {
    for (unsigned i = 0; i < count; ++i) numbers.push_back(first + i);
    return numbers;
  }
  for (std::size_t i = selector.size(); i > 2; --i) numbers.push_back(selector[i - 1] - '0');
  // A source picks every element from both operands. A destination picks some of its own.
  const bool is_source = position != 0;
  const auto is_too_large = [&](unsigned n) { return n >= (is_source ? 2 * count : count); };
  if (!selector.starts_with(count == 4 ? ".b" : ".h") || numbers.empty() ||
      (is_source && numbers.size() != count) || std::ranges::any_of(numbers, is_too_large)) {
    d.reject("has a selector that is not valid");
  }
  return numbers;
}

void decode_simd(Decoder& d) {
  const Types types = take_types(d);
  const unsigned count = d.opcode().ends_with('4') ? 4 : 2;
  const unsigned bits = 32 / count;
  const U32 outcomes = take_outcomes(d);
  const bool accumulates = d.take("add");
  const bool saturates = !accumulates && outcomes == 0 && d.take("sat");
  const std::array words{read_word(d, 1), read_word(d, 2)};
  const std::array picks{selected(d, 1, count, 0), selected(d, 2, count, count)};
  const std::vector<unsigned> written = selected(d, 0, count, 0);

  Value result = d.read(3, ptx::b32);
  for (unsigned i = 0; i < count; ++i) {
    if (std::ranges::count(written, i) == 0) continue;
    const auto element = [&](unsigned source) {
      const unsigned pick = picks[source][i];
      return extract(d, words[pick / count], {bits, pick % count}, types.operands[source]);
    };
    const Value a = element(0);
    Value value = combine(d, ptx::s32, a, element(1), outcomes);
    if (saturates) value = clamp_integer(d, value, ptx::s32, types.result.with_bits(bits));
    result = accumulates ? add(d, result, value) : merge(d, result, {bits, i}, value, bits * i);
  }
  d.write(without_selector(d.operand(0)), ptx::b32, result);
}

constexpr Opcode opcodes[] = {
    {"vadd", decode_scalar},     {"vadd2", decode_simd},     {"vadd4", decode_simd},
    {"vsub", decode_scalar},     {"vsub2", decode_simd},     {"vsub4", decode_simd},
    {"vabsdiff", decode_scalar}, {"vabsdiff2", decode_simd}, {"vabsdiff4", decode_simd},
    {"vmin", decode_scalar},     {"vmin2", decode_simd},     {"vmin4", decode_simd},
    {"vmax", decode_scalar},     {"vmax2", decode_simd},     {"vmax4", decode_simd},
    {"vset", decode_scalar},     {"vset2", decode_simd},     {"vset4", decode_simd},
    {"vmad", decode_vmad},       {"vavrg2", decode_simd},    {"vavrg4", decode_simd},
    {"vshl", decode_shift},      {"vshr", decode_shift},
};

}  // namespace

Opcodes video_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
