// Kernels around users' own expressions.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arguments.hpp"
#include "array/source.hpp"
#include "arrays.hpp"
#include "cukiln/generator.hpp"
#include "stable_abi.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using nb::handle;
using Text = const std::string&;
using Options = std::vector<std::string>;
using Count = std::optional<std::int64_t>;

/// Dropping a generator unloads its kernels, which may wait for the device.
template <class Generator>
struct Bound {
  Generator generator;
  nb::tuple recipe;  ///< The constructor's arguments, in order, for a pickle.

  ~Bound() { drop_without_gil(generator); }
};

/// A call's objects as a generator's arguments. Other libraries' device arrays become Arrays.
class Givens {
 public:
  explicit Givens(const nb::args& given) : arguments_(TupleItems(given).span()) {
    for (const handle object : given) {
      const detail::Argument& argument = arguments_.span()[all_.size()];
      const auto* view = std::get_if<detail::ArrayView>(&argument);
      const PyArray* array = find_array(object.ptr());
      if (array == nullptr && view != nullptr && view->place != detail::on_host) {
        if (nb::object shared = share_device_array(object)) {
          array = find_array(shared_.emplace_back(std::move(shared)).ptr());
        }
      }
      all_.push_back(array != nullptr ? detail::to_given(array->array) : detail::Given{argument});
      if (array != nullptr && array->record_dtype) with_records_.push_back(array);
    }
  }

  std::span<const detail::Given> span() const { return all_; }

  /// A new array of structs takes its fields from an argument's that are of the same size.
  nb::object adopt(Array array) const {
    for (const PyArray* argument : with_records_) {
      if (argument->array.dtype() == array.dtype())
        return nb::cast(argument->kin(std::move(array)));
    }
    return to_python(std::move(array));
  }

 private:
  Arguments arguments_;
  detail::SmallVector<detail::Given, 8> all_;
  detail::SmallVector<const PyArray*, 4> with_records_;
  std::vector<nb::object> shared_;
};

nb::object call_elementwise(const Bound<Elementwise>& self, const nb::args& arguments, Count size) {
  const Givens givens(arguments);
  std::vector<Array> made =
      size ? self.generator.over(*size).run(givens.span()) : self.generator.run(givens.span());
  if (made.empty()) return nb::none();
  if (made.size() == 1) return givens.adopt(std::move(made[0]));
  nb::list all;
  for (Array& array : made) all.append(givens.adopt(std::move(array)));
  return nb::tuple(all);
}

nb::object call_reduction(const Bound<Reduction>& self, const nb::args& arguments, handle axis,
                          bool keepdims, handle out, Count size) {
  const Givens givens(arguments);
  const Reduction directed = self.generator.along({to_axes(axis), keepdims, to_out(out)});
  Array result = (size ? directed.over(*size) : directed).run(givens.span());
  return out.is_none() ? givens.adopt(std::move(result)) : nb::borrow(out);
}

}  // namespace

void bind_generators(nb::module_& module) {
  const auto construct = [](auto& type, auto function, const auto&... parameters) {
    type.def("__init__", function, parameters..., nb::kw_only(), "name"_a = "", "preamble"_a = "",
             "options"_a = nb::tuple());
    using Self = typename std::remove_reference_t<decltype(type)>::Type;
    type.def_ro("_recipe", &Self::recipe);
  };

  nb::class_<Bound<Elementwise>> elementwise(
      module, "Elementwise",
      "C++ statements that run for each element, and see its index as i and the count as n. A "
      "parameter `float x` takes a number or an element, `float& y` an element to write, and "
      "`float* p` a whole array.",
      nb::is_weak_referenceable());
  construct(
      elementwise,
      [](Bound<Elementwise>* self, Text parameters, Text body, Text name, Text preamble,
         const Options& options) {
        new (self) Bound<Elementwise>{{parameters, body, {name, preamble, options}},
                                      nb::make_tuple(parameters, body, name, preamble, options)};
      },
      "parameters"_a, "body"_a);
  elementwise.def(
      "__call__", &call_elementwise, "args"_a, "size"_a = nb::none(),
      "References at the end that are given no argument get new arrays, which are returned.");

  nb::class_<Bound<Reduction>> reduction(
      module, "Reduction",
      "Maps each element to a C++ type, and combines them with an associative and commutative "
      "expression in a and b.",
      nb::is_weak_referenceable());
  construct(
      reduction,
      [](Bound<Reduction>* self, Text parameters, Text map, Text type, Text combine, Text neutral,
         Text name, Text preamble, const Options& options) {
        new (self) Bound<Reduction>{
            {parameters, map, type, combine, neutral, {name, preamble, options}},
            nb::make_tuple(parameters, map, type, combine, neutral, name, preamble, options)};
      },
      "parameters"_a, "map"_a, "type"_a, "combine"_a, "neutral"_a);
  reduction.def("__call__", &call_reduction, "args"_a, "axis"_a = nb::none(), "keepdims"_a = false,
                "out"_a = nb::none(), "size"_a = nb::none());

  nb::class_<Bound<Scan>> scan(
      module, "Scan", "Running totals of a C++ type, by an associative expression in a and b.",
      nb::is_weak_referenceable());
  construct(
      scan,
      [](Bound<Scan>* self, Text type, Text combine, const std::optional<std::string>& neutral,
         Text name, Text preamble, const Options& options) {
        new (self) Bound<Scan>{{type, combine, neutral.value_or(""), {name, preamble, options}},
                               nb::make_tuple(type, combine, neutral, name, preamble, options)};
      },
      "type"_a, "combine"_a, "neutral"_a = nb::none());
  for (const auto& [name, method] :
       {std::pair("inclusive", &Scan::inclusive), std::pair("exclusive", &Scan::exclusive)}) {
    scan.def(
        name,
        [method = method](const Bound<Scan>& self, handle a, Count axis, handle out) {
          const nb::object held = find_array(a.ptr()) != nullptr
                                      ? nb::borrow(a)
                                      : as_array_beside(find_array(out.ptr()), a);
          const auto& input = nb::cast<const PyArray&>(held);
          Array result = (self.generator.*method)(input.array, axis, to_out(out));
          return out.is_none() ? nb::cast(input.kin(std::move(result))) : nb::borrow(out);
        },
        "a"_a, "axis"_a = nb::none(), nb::kw_only(), "out"_a = nb::none());
  }

  module.def("_array_headers", &detail::array_headers);
}

}  // namespace cukiln::python
