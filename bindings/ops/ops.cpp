// What Python's Op and the engines' glue ask of an operator.

#include "ops/ops.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "compile_options.hpp"
#include "numpy.hpp"
#include "ops/attributes.hpp"
#include "ops/form.hpp"
#include "ops/node.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using nb::handle;
using operators::Node;
using Self = const PyOp&;

std::vector<std::string> names_of(const std::vector<DType>& dtypes) {
  std::vector<std::string> names(dtypes.size());
  std::ranges::transform(dtypes, names.begin(), &DType::name);
  return names;
}

DType to_input_dtype(handle name) {
  if (const auto dtype = operators::find_dtype(nb::str(name).c_str())) return *dtype;
  fail<ArgumentError>("operators do not take tensors of {}", nb::str(name).c_str());
}

nb::list attributes(Self self) {
  nb::list all;
  for (const auto& [name, type, usual] : self.op.attributes()) {
    all.append(nb::make_tuple(name, nb::builtins()[operators::type_name(type).data()], usual));
  }
  return all;
}

nb::dict attribute_values(Self self, handle given) {
  const Node node(self.op, to_attributes(self.op, given));
  nb::dict values;
  for (std::size_t i = 0; i < node.values().size(); ++i)
    values[self.op.attributes()[i].name.c_str()] = node.values()[i];
  return values;
}

auto typing(Self self, handle inputs) {
  std::vector<DType> dtypes;
  for (const handle name : inputs) dtypes.push_back(to_input_dtype(name));
  const auto [variable, outputs] = operators::typing(self.op, dtypes);
  return std::pair(variable.name(), names_of(outputs));
}

nb::list output_types(Self self, handle inputs, handle given) {
  std::vector<operators::TensorType> types;
  for (const handle input : inputs) types.push_back({to_input_dtype(input[0]), to_shape(input[1])});
  nb::list outputs;
  for (const auto& [dtype, shape] :
       Node(self.op, to_attributes(self.op, given)).output_types(types))
    outputs.append(nb::make_tuple(dtype.name(), to_tuple(shape)));
  return outputs;
}

auto shape_program(Self self, const std::vector<int>& ranks) {
  constexpr std::array names{"constant", "extent",       "attribute", "add",     "subtract",
                             "multiply", "floor_divide", "minimum",   "maximum", "broadcast"};
  const operators::ShapeProgram program = operators::shape_program(self.op, ranks);
  nb::list steps;
  for (const auto& [operation, a, b] : program.steps)
    steps.append(nb::make_tuple(names.at(static_cast<std::size_t>(operation)), a, b));
  return std::pair(steps, program.outputs);
}

std::string serialize(Self self, handle dtype, bool with_backward) {
  const auto only = dtype.is_none() ? std::nullopt : std::optional(to_op_dtype(dtype));
  return without_gil([&] { return self.op.serialize(only, with_backward); });
}

}  // namespace

Attribute::Value to_value(std::string_view op, std::string_view name, handle number) {
  // An array of one element would convert too, but a tensor's gradient would be dropped.
  const nb::object plain = is_numpy_scalar(number) ? number.attr("item")() : nb::borrow(number);
  if (PyBool_Check(plain.ptr())) return plain.ptr() == Py_True;
  if (PyFloat_Check(plain.ptr())) return PyFloat_AsDouble(plain.ptr());
  if (!PyLong_Check(plain.ptr())) {
    fail<ArgumentError>("{}: the attribute {} must be a bool, an int or a float, but got {}.", op,
                        name, plain.is_type() ? nb::repr(plain).c_str() : class_of(number));
  }
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(plain.ptr(), &overflow);
  if (overflow != 0) fail<ArgumentError>("{}: the attribute {} does not fit in 64 bits.", op, name);
  return integer;
}

Attributes to_attributes(const Op& op, handle mapping) {
  Attributes attributes;
  for (const auto [key, value] : nb::cast<nb::dict>(mapping)) {
    const std::string name = to_text(key, "an attribute's name");
    attributes.emplace(name, to_value(op.name(), name, value));
  }
  return attributes;
}

void bind_ops(nb::module_& module) {
  nb::class_<PyOp> type(module, "_Op");
  bind_op_definitions(type);
  bind_op_calls(type);
  type.def("serialize", &serialize, "dtype"_a.none(), "backward"_a)
      .def_prop_ro("name", [](Self self) { return self.op.name(); })
      .def_prop_ro("inputs", [](Self self) { return self.op.inputs(); })
      .def_prop_ro("outputs", [](Self self) { return self.op.outputs(); })
      .def_prop_ro("attributes", &attributes)
      .def_prop_ro("dtypes", [](Self self) { return names_of(self.op.dtypes()); })
      .def_prop_ro("backward",
                   [](Self self) {
                     const std::optional<Op>& backward = self.op.backward();
                     return backward ? nb::cast(PyOp(*backward)) : nb::none();
                   })
      .def_prop_ro("is_elementwise", [](Self self) { return operators::is_elementwise(self.op); })
      .def_prop_ro("rules", [](Self self) { return operators::write_rules(self.op); })
      .def_prop_ro("signature", [](Self self) { return operators::write_signature(self.op); })
      .def("attribute_values", &attribute_values, "attributes"_a)
      .def(
          "attribute_text",
          [](Self self, handle given) {
            return Node(self.op, to_attributes(self.op, given)).attribute_text();
          },
          "attributes"_a)
      .def("typing", &typing, "inputs"_a)
      .def("output_types", &output_types, "inputs"_a, "attributes"_a)
      .def("shape_program", &shape_program, "ranks"_a);
}

}  // namespace cukiln::python
