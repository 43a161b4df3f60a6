// Comparison and selection (ISA 9.7.6, 9.7.7).

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/float_formats.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

/// Each comparison is one of a few tests, perhaps with its operands swapped or its result negated.
struct Comparison {
  std::string_view name;
  Test test;
  bool swaps = false;
  bool negates = false;
};

constexpr Comparison integer_comparisons[] = {
    {"eq", Test::equal},         {"ne", Test::unequal},    {"lt", Test::less},
    {"le", Test::at_most},       {"gt", Test::less, true}, {"ge", Test::at_most, true},
    {"lo", Test::less},          {"ls", Test::at_most},    {"hi", Test::less, true},
    {"hs", Test::at_most, true},
};

// Those that end in `u` hold if an operand is NaN, so each is the negation of an ordered one.
constexpr Comparison float_comparisons[] = {
    {"eq", Test::equal},
    {"ne", Test::less_or_greater},
    {"lt", Test::less},
    {"le", Test::at_most},
    {"gt", Test::less, true},
    {"ge", Test::at_most, true},
    {"num", Test::ordered},
    {"equ", Test::less_or_greater, false, true},
    {"neu", Test::unequal},
    {"ltu", Test::at_most, true, true},
    {"leu", Test::less, true, true},
    {"gtu", Test::at_most, false, true},
    {"geu", Test::less, false, true},
    {"nan", Test::ordered, false, true},
};

Operation operation_for(Test test, Type type) {
  if (!type.is_float()) return integer_comparison(test, type);
  switch (test) {
    case Test::equal: return on_floats(type, []<class T>(T a, T b) { return a == b; });
    case Test::unequal: return on_floats(type, []<class T>(T a, T b) { return a != b; });
    case Test::less:
      return on_floats(type, []<class T>(T a, T b) { return a < b; }, Meaning::float_less);
    case Test::at_most:
      return on_floats(type, []<class T>(T a, T b) { return a <= b; }, Meaning::float_at_most);
    case Test::less_or_greater:
      return on_floats(type, []<class T>(T a, T b) { return a < b || a > b; });
    default: return on_floats(type, []<class T>(T a, T b) { return a < b || a >= b; });
  }
}

/// What `set` and `setp` share: a comparison of two operands, and a way to combine it with a third.
class Condition {
 public:
  Condition(Decoder& d, Type type)
      : d_(d),
        type_(type),
        comparison_(take_comparison(d, type)),
        flushes_(take_flush(d, type)),
        combination_(d.take_any({"and", "or", "xor"})) {}

  Value compare(unsigned element) const {
    const auto read = [&](std::size_t position) {
      return type_.is_float() ? read_float(d_, position, type_, element, flushes_)
                              : d_.read(position, type_);
    };
    const Value result =
        d_.apply(operation_for(comparison_.test, computed_type(type_)),
                 {read(comparison_.swaps ? 2 : 1), read(comparison_.swaps ? 1 : 2)});
    return comparison_.negates ? logical_not(d_, result) : result;
  }

  Value combine(Value compared) const {
    constexpr std::array combinations{logical_and, logical_or, logical_xor};
    if (!combination_) return compared;
    return combinations[*combination_](d_, compared, d_.read(3, ptx::pred));
  }

 private:
  static Comparison take_comparison(Decoder& d, Type type) {
    using Table = std::span<const Comparison>;
    if (is_bfloat(type)) d.refuse();  // That needs compute capability 9.0.
    for (const auto& entry :
         type.is_float() ? Table(float_comparisons) : Table(integer_comparisons)) {
      if (d.take(entry.name)) return entry;
    }
    d.refuse();
  }

  Decoder& d_;
  Type type_;
  Comparison comparison_;
  bool flushes_;
  std::optional<std::size_t> combination_;
};

void decode_setp(Decoder& d) {
  const Type type = d.type();
  const Condition condition(d, type);
  const Operand& destination = d.operand(0);
  const Value compared = condition.compare(0);
  const Value first = condition.combine(compared);
  if (destination.kind != Operand::Kind::pair) return d.write(ptx::pred, first);

  const Value second =
      condition.combine(type.is_pair ? condition.compare(1) : logical_not(d, compared));
  d.write(destination.elements[1], ptx::pred, second);
  d.write(destination.elements[0], ptx::pred, first);
}

/// What `set` writes to one element for true: 1.0, or all ones in an integer.
U32 true_value(Type type, bool of_pair) {
  if (type.is_half()) return 0x3C00;
  if (type.is_float()) return std::bit_cast<U32>(1.0F);
  return of_pair ? 0xFFFF : 0xFFFF'FFFF;
}

void decode_set(Decoder& d) {
  const Type to = d.type(0);
  const Type from = d.type(1);
  if (is_bfloat(to) || to.bits > 32 || to.kind == Type::Kind::untyped) d.refuse();
  const Condition condition(d, from);
  const auto element = [&](unsigned index) {
    return select(d, condition.combine(condition.compare(index)),
                  d.constant(ptx::b32, true_value(to, from.is_pair)), d.constant(ptx::b32, 0));
  };
  const Value low = element(0);
  d.write(to, from.is_pair ? pack(d, low, element(1), 16) : low);
}

void decode_selp(Decoder& d) {
  const Type type = whole_slot(d.type());
  const Value a = d.read(1, type);
  const Value b = d.read(2, type);
  d.write(type, select(d, d.read(3, ptx::pred), a, b));
}

void decode_slct(Decoder& d) {
  const Type type = whole_slot(d.type(0));
  const Type tested = d.type(1);
  if (tested != ptx::s32 && tested != ptx::f32) d.refuse();
  const Value a = d.read(1, type);
  const Value b = d.read(2, type);
  const Value c =
      tested.is_float() ? read_float(d, 3, tested, 0, take_flush(d, tested)) : d.read(3, tested);
  const Value not_negative =
      d.apply(operation_for(Test::at_most, tested), {d.constant(tested, 0), c});
  d.write(type, select(d, not_negative, a, b));
}

constexpr Opcode opcodes[] = {
    {"setp", decode_setp},
    {"set", decode_set},
    {"selp", decode_selp},
    {"slct", decode_slct},
};

}  // namespace

Opcodes comparison_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
