// New arrays.

#include <bit>
#include <cmath>

#include "array/geometry.hpp"
#include "array/promotion.hpp"
#include "array/routine.hpp"
#include "cukiln/error.hpp"
#include "runtime/array.hpp"
#include "support/format.hpp"

namespace cukiln {

using namespace detail;

namespace {

template <class T>
T value_of(const Operand& operand, DType dtype = dtype_of<T>()) {
  return std::bit_cast<std::array<T, sizeof(Scalar) / sizeof(T)>>(
      to_scalar("arange", operand.number, dtype))[0];
}

using Wide = __int128;

Wide whole_value_of(const Operand& operand) {
  return value_of<Wide>(operand, {DType::Kind::integer, sizeof(Wide)});
}

std::int64_t to_length(double steps) {
  if (std::isnan(steps) || steps >= 0x1p63) {
    fail<ArgumentError>("arange: the number of elements would be {}", steps);
  }
  return steps > 0 ? static_cast<std::int64_t>(std::ceil(steps)) : 0;
}

/// `first + i * step` for each element, worked out in T.
template <class T>
Array sequence(T first, T step, std::int64_t length, DType dtype) {
  const Routine& routine = built_in({key_of(dtype)}, [&] {
    Routine count{"arange", arithmetic_preamble({&dtype, 1})};
    count.add(Parameter::of(Role::input, dtype_of<T>()), "first");
    count.add(Parameter::of(Role::input, dtype_of<T>()), "step");
    count.add({Role::counter}, "i");
    count.add(Parameter::of(Role::output, dtype), "y");
    // NumPy rounds the product and the sum apart.
    count.body = format("  y = {}(first + {});", dtype.name(),
                        std::is_integral_v<T> ? "i * step" : "__dmul_rn(i, step)");
    return count;
  });
  Array result = empty({length}, dtype);
  run_elementwise(routine, {{.value = &first}, {.value = &step}, {}, {&result}}, result.shape());
  return result;
}

}  // namespace

Array empty_like(const Array& a, std::optional<DType> dtype) {
  return allocate_array(a.device().state(), a.shape(), dtype.value_or(a.dtype()));
}

Array zeros_like(const Array& a, std::optional<DType> dtype) {
  Array result = empty_like(a, dtype);
  result.ravel().view(dtype_of<char>()).fill(0);
  return result;
}

Array full_like(const Array& a, const Operand& value, std::optional<DType> dtype) {
  Array result = empty_like(a, dtype);
  result.fill(value);
  return result;
}

Array full(Shape shape, const Operand& value, std::optional<DType> dtype) {
  Array result = empty(std::move(shape), dtype.value_or(strengthen(dtype_of_operand(value))));
  result.fill(value);
  return result;
}

Array arange(const Operand& start, const Operand& stop, const Operand& step,
             std::optional<DType> dtype) {
  DType natural = dtype_of<std::int64_t>();
  for (const Operand* operand : {&start, &stop, &step}) {
    if (operand->array != nullptr || is_complex(dtype_of_operand(*operand))) {
      throw ArgumentError("arange: the start, stop and step must be real numbers");
    }
    if (category(dtype_of_operand(*operand)) == 2) natural = dtype_of<double>();
  }
  const DType type = dtype.value_or(natural);
  require_number("arange", type);
  const auto first = value_of<double>(start);
  const auto stride = value_of<double>(step);
  if (stride == 0) throw ArgumentError("arange: the step cannot be 0");

  if (is_integer(natural) && category(type) < 2) {
    const Wide from = whole_value_of(start);
    const Wide by = whole_value_of(step);
    const Wide steps = (whole_value_of(stop) - from + by - (by > 0 ? 1 : -1)) / by;
    const std::int64_t length = to_length(static_cast<double>(steps));
    if (length != 0) to_scalar("arange", start.number, type);
    return sequence<std::uint64_t>(from, by, length, type);
  }
  // As in NumPy, the first two elements set the step.
  const std::int64_t length = to_length((value_of<double>(stop) - first) / stride);
  const double second = length > 1 ? first + stride : first;
  if (category(type) >= 2) return sequence(first, second - first, length, type);
  const Wide from = whole_value_of(first);
  return sequence<std::uint64_t>(from, whole_value_of(second) - from, length, type);
}

Array concatenate(const std::vector<Array>& arrays, std::optional<std::int64_t> axis,
                  const Into& into) {
  constexpr std::string_view name = "concatenate";
  if (arrays.empty()) throw ArgumentError("concatenate: there are no arrays");
  if (!axis) {
    std::vector<Array> flat;
    flat.reserve(arrays.size());
    for (const Array& array : arrays) flat.push_back(array.ravel());
    return concatenate(flat, 0, into);
  }

  const int along = to_axis(name, *axis, arrays[0].ndim());
  Shape shape = arrays[0].shape();
  DType common = arrays[0].dtype();
  Terms terms{{into.out ? &*into.out : nullptr}};
  std::int64_t total = 0;
  for (const Array& array : arrays) {
    if (array.ndim() == arrays[0].ndim()) shape[along] = array.shape()[along];
    if (array.shape() != shape) {
      fail<ArgumentError>("concatenate: the shapes {} and {} differ outside axis {}",
                          to_text(arrays[0].shape()), to_text(array.shape()), along);
    }
    if (array.dtype() != common) {
      require_number(name, common);
      require_number(name, array.dtype());
      common = promote(common, array.dtype());
    }
    total += shape[along];
    terms.push_back({&array});
  }
  shape[along] = total;
  DeviceState& device = device_of(name, terms);

  const DType dtype = into.dtype.value_or(common);
  bool is_direct = into.out && (!into.dtype || dtype == into.out->dtype());
  if (into.out) {
    require_shape_of_out(name, *into.out, shape);
    require_same_kind(name, dtype, into.out->dtype());
    for (const Array& array : arrays) is_direct &= !may_overlap(*into.out, array);
  }
  Array result = is_direct ? *into.out : allocate_array(device, shape, dtype);
  std::int64_t offset = 0;
  for (const Array& array : arrays) {
    result.strided(array.shape(), result.strides(), offset, result.dtype()).fill(array);
    offset += array.shape()[along] * result.strides()[along];
  }
  if (into.out && !is_direct) into.out->fill(result);
  return into.out.value_or(result);
}

}  // namespace cukiln
