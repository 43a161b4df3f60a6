// `take` and `put`.

#include <algorithm>

#include "array/geometry.hpp"
#include "array/promotion.hpp"
#include "array/routine.hpp"
#include "cukiln/error.hpp"
#include "runtime/array.hpp"
#include "support/format.hpp"

namespace cukiln {

using namespace detail;

namespace {

constexpr DType int64 = dtype_of<std::int64_t>();

void require_indices(const char* name, const Array& indices, std::int64_t extent) {
  if (!is_integer(indices.dtype())) {
    fail<ArgumentError>("{}: the indices must be integers, but are {}", name,
                        indices.dtype().name());
  }
  if (extent == 0 && indices.size() != 0) {
    fail<ArgumentError>("{}: every index is out of range, since the extent is 0", name);
  }
}

/// What the two kernels have in common: moving an element, and making a place of an index.
struct Lookup {
  Lookup(const Array& a, const Array& other, const Array& indices, IndexMode mode)
      : size(a.dtype().size),
        alignment(std::min({size & -size, alignment_of(a), alignment_of(other)})),
        index_type(indices.dtype()),
        mode(static_cast<std::uint32_t>(mode)) {}

  std::uint32_t size;
  std::uint32_t alignment;
  DType index_type;
  std::uint32_t mode;

  Key key() const { return {size, alignment, key_of(index_type), mode}; }
  Parameter element(Role role) const { return Parameter::of_bytes(role, size, alignment); }

  /// Takes an index, an extent, a stride and an array. Its body is left with `found`, the element.
  Routine start(const char* name) const {
    constexpr std::array modes{"raise", "wrap", "clip"};
    Routine routine{name, "#include \"cukiln/array/indexing.cuh\"\nusing namespace cukiln;\n"};
    routine.add(Parameter::of(Role::input, index_type), "index");
    routine.add(Parameter::of(Role::input, int64), "extent");
    routine.add(Parameter::of(Role::input, int64), "stride");
    routine.add({Role::pointer, "char*"}, "array");
    routine.body = format(
        "  char* const found = array + index_{}(index, extent) * stride;\n"
        "  using Element = {};\n",
        modes[mode], element(Role::input).type);
    return routine;
  }
};

/// `numbers` with the one at `axis` replaced by several.
Shape splice(const Shape& numbers, int axis, const Shape& replacement) {
  Shape spliced(numbers.begin(), numbers.begin() + axis);
  for (const std::int64_t number : replacement) spliced.push_back(number);
  for (std::size_t rest = axis + 1; rest < numbers.size(); ++rest) spliced.push_back(numbers[rest]);
  return spliced;
}

Array flatten(const Array& a) { return a.reshape({static_cast<std::int64_t>(a.size())}); }

/// `result` is apart from `a`.
void gather(const Array& a, const Array& indices, int axis, IndexMode mode, const Array& result) {
  const Lookup lookup(a, result, indices, mode);
  const Routine& routine = built_in(lookup.key(), [&] {
    Routine take = lookup.start("take");
    take.add({Role::counter}, "offset");
    take.add(lookup.element(Role::output), "y");
    take.body += "  y = *reinterpret_cast<const Element*>(found + offset);";
    return take;
  });
  const Shape steps = splice(a.strides(), axis, Shape(indices.ndim(), 0));
  const Array spread = indices.strided(
      result.shape(), splice(Shape(a.ndim(), 0), axis, indices.strides()), 0, indices.dtype());
  run_elementwise(routine,
                  {{&spread},
                   {.value = &a.shape()[axis]},
                   {.value = &a.strides()[axis]},
                   {&a},
                   {.steps = &steps},
                   {&result}},
                  result.shape());
}

/// `a` is flat, `values` is contiguous, and neither they nor the indices overlap it.
void scatter(const Array& a, const Array& indices, const Array& values, IndexMode mode) {
  const Lookup lookup(a, values, indices, mode);
  const Routine& routine = built_in(lookup.key(), [&] {
    Routine put = lookup.start("put");
    put.add({Role::pointer, format("const {}*", lookup.element(Role::input).type)}, "values");
    put.add(Parameter::of(Role::input, int64), "count");
    put.add({Role::counter}, "i");
    put.body += "  *reinterpret_cast<Element*>(found) = values[i < count ? i : i % count];";
    return put;
  });
  const std::uint64_t count = values.size();
  run_elementwise(routine,
                  {{&indices},
                   {.value = a.shape().data()},
                   {.value = a.strides().data()},
                   {&a},
                   {&values},
                   {.value = &count},
                   {}},
                  indices.shape());
}

}  // namespace

Array take(const Array& a, const Array& indices, std::optional<std::int64_t> axis, IndexMode mode,
           const Into& into) {
  const Array source = axis && a.ndim() != 0 ? a : flatten(a);
  const int along = to_axis("take", axis.value_or(0), source.ndim());
  require_indices("take", indices, source.shape()[along]);
  const Shape shape = splice(source.shape(), along, indices.shape());
  const DType dtype = into.dtype.value_or(a.dtype());
  if (into.out) {
    require_shape_of_out("take", *into.out, shape);
    require_same_kind("take", dtype, into.out->dtype());
    require_writable("take", *into.out);
  }

  const bool is_direct = into.out && into.out->dtype() == a.dtype() && dtype == a.dtype() &&
                         !may_overlap(*into.out, source);
  Array result = is_direct ? *into.out : allocate_array(a.device().state(), shape, a.dtype());
  gather(source, indices, along, mode, result);
  if (dtype != a.dtype()) result = result.astype(dtype);
  if (into.out && !is_direct) into.out->fill(result);
  return into.out.value_or(result);
}

void put(const Array& a, const Array& indices, const Operand& values, IndexMode mode) {
  require_writable("put", a);
  require_indices("put", indices, a.size());
  const Array* given = values.array;
  if (given != nullptr && given->size() == 0) return;
  const bool is_ready = given != nullptr && given->dtype() == a.dtype() && given->is_contiguous() &&
                        !may_overlap(*given, a);
  const Array dense = is_ready
                          ? *given
                          : allocate_array(a.device().state(),
                                           given != nullptr ? given->shape() : Shape{}, a.dtype());
  if (!is_ready) dense.fill(values);

  const Array flat = flatten(a);
  scatter(flat, may_overlap(indices, a) ? indices.copy() : indices, dense, mode);
  if (flat.buffer() != a.buffer()) a.fill(flat.reshape(a.shape()));
}

}  // namespace cukiln
