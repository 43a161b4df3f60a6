// NumPy's reductions and `cumsum`.

#include "array/geometry.hpp"
#include "array/promotion.hpp"
#include "array/routine.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln {

using namespace detail;

namespace {

enum class Total : std::uint32_t { sum, min, max, any, all };

struct Recipe {
  const char* name;
  const char* combine;
  const char* neutral;
};

constexpr std::array<Recipe, 5> recipes{{
    {"sum", "Type(wrapping(a) + wrapping(b))", "Type(0)"},
    {"min", "minimum(a, b)", "highest(Type())"},
    {"max", "maximum(a, b)", "lowest(Type())"},
    {"any", "a || b", "false"},
    {"all", "a && b", "true"},
}};

const Recipe& recipe_for(Total total) { return recipes[static_cast<std::size_t>(total)]; }

/// A routine, as yet with no parameters, that totals values in `dtype` and gives the same.
Routine start(const char* name, Total total, std::vector<DType> operands, DType dtype) {
  operands.push_back(dtype);
  for (const DType each : operands) require_number(name, each);
  const DType worked = working_type(dtype);
  const Recipe& recipe = recipe_for(total);
  return {.name = name,
          .preamble = arithmetic_preamble(operands),
          .fold = {worked.name(), worked.size, recipe.combine, recipe.neutral},
          .result = Parameter::of(Role::output, dtype)};
}

/// Narrow integers are added up in 64 bits, and anything in `out`'s dtype if that is wider.
DType dtype_of_sum(DType dtype, const std::optional<Array>& out) {
  if (out && out->dtype().kind != DType::Kind::record &&
      promote(dtype, out->dtype()) == out->dtype()) {
    return out->dtype();
  }
  if (dtype.kind == DType::Kind::boolean) return dtype_of<std::int64_t>();
  return is_integer(dtype) ? DType{dtype.kind, 8} : dtype;
}

Array reduce(Total total, const Array& a, const Along& along, DType dtype) {
  const Key key{static_cast<std::uint32_t>(total), key_of(a.dtype()), key_of(dtype)};
  const Routine& routine = built_in(key, [&] {
    Routine made = start(recipe_for(total).name, total, {a.dtype()}, dtype);
    made.add(Parameter::of(Role::input, a.dtype()), "x");
    made.body = format("  return {}(x);", made.fold.type);
    return made;
  });
  return run_reduction(routine, {{&a}}, a.shape(), along, dtype);
}

/// A reduction that is worked out in `natural`, whatever dtype is asked for.
Array reduce_then_convert(Total total, const Array& a, const Along& along, DType natural) {
  if (along.dtype.value_or(natural) == natural) return reduce(total, a, along, natural);
  const Array result = reduce(total, a, {along.axes, along.keepdims}, natural);
  if (along.out) require_shape_of_out(recipe_for(total).name, *along.out, result.shape());
  return apply(Op::astype, std::array<Operand, 1>{result}, {along.out, along.dtype});
}

Array extreme(Total total, const Array& a, const Along& along) {
  const char* name = recipe_for(total).name;
  for (const std::int64_t axis : to_axes(name, along.axes, a.ndim())) {
    if (a.shape()[axis] == 0) fail<ArgumentError>("{}: axis {} has no elements", name, axis);
  }
  return reduce_then_convert(total, a, along, a.dtype());
}

}  // namespace

Array sum(const Array& a, const Along& along) {
  return reduce(Total::sum, a, along, along.dtype.value_or(dtype_of_sum(a.dtype(), along.out)));
}

Array min(const Array& a, const Along& along) { return extreme(Total::min, a, along); }
Array max(const Array& a, const Along& along) { return extreme(Total::max, a, along); }

Array any(const Array& a, const Along& along) {
  return reduce_then_convert(Total::any, a, along, dtype_of<bool>());
}

Array all(const Array& a, const Along& along) {
  return reduce_then_convert(Total::all, a, along, dtype_of<bool>());
}

Array dot(const Array& a, const Array& b, const Into& into) {
  if (a.ndim() != 1 || b.ndim() != 1) {
    fail<ArgumentError>(
        "dot takes two vectors, but the shapes are {} and {}. For linear algebra, hand the arrays "
        "to CuPy or PyTorch, which take them without a copy.",
        to_text(a.shape()), to_text(b.shape()));
  }
  if (a.size() != b.size()) {
    fail<ArgumentError>("dot: the vectors have {} and {} elements", a.size(), b.size());
  }
  const DType dtype = into.dtype.value_or(promote(a.dtype(), b.dtype()));
  const Routine& routine = built_in({key_of(a.dtype()), key_of(b.dtype()), key_of(dtype)}, [&] {
    Routine made = start("dot", Total::sum, {a.dtype(), b.dtype()}, dtype);
    made.add(Parameter::of(Role::input, a.dtype()), "x");
    made.add(Parameter::of(Role::input, b.dtype()), "y");
    made.body = format("  return {0}(wrapping({0}(x)) * wrapping({0}(y)));", made.fold.type);
    return made;
  });
  return run_reduction(routine, {{&a}, {&b}}, a.shape(), {.out = into.out}, dtype);
}

Array cumsum(const Array& a, std::optional<std::int64_t> axis, const Into& into) {
  const DType dtype = into.dtype.value_or(dtype_of_sum(a.dtype(), into.out));
  const Routine& routine = built_in({key_of(a.dtype()), key_of(dtype)}, [&] {
    Routine made = start("cumsum", Total::sum, {a.dtype()}, dtype);
    made.parameters = {Parameter::of(Role::input, a.dtype()), made.result};
    return made;
  });
  return run_scan(routine, Totals::inclusive, a, axis, into.out, dtype);
}

}  // namespace cukiln
