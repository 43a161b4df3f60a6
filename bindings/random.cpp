#include "cukiln/random.hpp"

#include "arrays.hpp"
#include "numpy.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using nb::handle;

/// A generator holds a lock while it draws, so the GIL must not be held.
template <class Draw>
nb::object draw(handle size, handle spelling, Draw make) {
  const Shape shape = to_axes(size).value_or(Shape{});
  const DType dtype = to_dtype(as_numpy_dtype(spelling));
  return to_python(without_gil([&] { return make(shape, dtype); }));
}

Operand to_bound(handle bound) {
  if (const auto number = to_number(bound)) return *number;
  fail<ArgumentError>("integers: low and high must be integers, but one is {}", class_of(bound));
}

}  // namespace

void bind_random(nb::module_& module) {
  using random::Generator;
  const auto size = "size"_a = nb::none();
  nb::class_<Generator>(module, "_Generator")
      .def(nb::init<std::uint64_t>(), "seed"_a, ReleasesGil())
      .def(
          "uniform",
          [](const Generator& self, double low, double high, handle shape, handle dtype) {
            return draw(shape, dtype,
                        [&](const auto&... form) { return self.uniform(low, high, form...); });
          },
          "low"_a = 0.0, "high"_a = 1.0, size, "dtype"_a = "float64",
          "Floats from low up to, but not including, high.")
      .def(
          "normal",
          [](const Generator& self, double loc, double scale, handle shape, handle dtype) {
            return draw(shape, dtype,
                        [&](const auto&... form) { return self.normal(loc, scale, form...); });
          },
          "loc"_a = 0.0, "scale"_a = 1.0, size, "dtype"_a = "float64",
          "Floats with this mean and standard deviation.")
      .def(
          "integers",
          [](const Generator& self, handle low, handle high, handle shape, handle dtype) {
            const Operand from = high.is_none() ? Operand(0) : to_bound(low);
            const Operand to = to_bound(high.is_none() ? low : high);
            return draw(shape, dtype,
                        [&](const auto&... form) { return self.integers(from, to, form...); });
          },
          "low"_a, "high"_a = nb::none(), size, "dtype"_a = "int64",
          "Integers from low up to, but not including, high. With one bound, from 0.");
}

}  // namespace cukiln::python
