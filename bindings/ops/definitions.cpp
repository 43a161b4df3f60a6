// Python's spellings of an operator's definition.

#include <nanobind/stl/string.h>

#include "compile_options.hpp"
#include "numpy.hpp"
#include "ops/built_in.hpp"
#include "ops/ops.hpp"
#include "ops/tensor.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using nb::handle;
using Type = Attribute::Type;

std::string to_rule(handle rule) {
  if (nb::isinstance<nb::str>(rule)) return to_text(rule, "a rule");
  if (PyIndex_Check(rule.ptr()) != 0) return nb::str(rule).c_str();
  fail<ArgumentError>("a rule is a str or an int, not {}", class_of(rule));
}

/// One rule stands for one dimension.
std::vector<std::string> to_extents(handle rules) {
  if (!nb::isinstance<nb::tuple>(rules) && !nb::isinstance<nb::list>(rules))
    return {to_rule(rules)};
  std::vector<std::string> all;
  for (const handle rule : rules) all.push_back(to_rule(rule));
  return all;
}

std::vector<std::string> to_names(handle names, const char* what) {
  std::vector<std::string> all;
  for (const handle name : require_list(names, what)) all.push_back(to_text(name, "a name"));
  return all;
}

nb::object items_of(handle mapping, const char* what, const char* example) {
  if (mapping.is_none()) return nb::tuple();
  if (nb::hasattr(mapping, "items")) return mapping.attr("items")();
  fail<ArgumentError>("{} must be a dict, such as {}, and not {}", what, example,
                      class_of(mapping));
}

NamedRules to_named_rules(handle mapping, const char* what, const char* example) {
  NamedRules rules;
  for (const handle item : items_of(mapping, what, example))
    rules.emplace_back(to_text(item[0], "a name"), to_rule(item[1]));
  return rules;
}

std::vector<Attribute> to_declarations(std::string_view op, handle mapping) {
  const std::array types{handle(reinterpret_cast<PyObject*>(&PyBool_Type)),
                         handle(reinterpret_cast<PyObject*>(&PyLong_Type)),
                         handle(reinterpret_cast<PyObject*>(&PyFloat_Type))};
  std::vector<Attribute> all;
  for (const handle item : items_of(mapping, "attributes", R"({"gain": 1.0, "width": int})")) {
    Attribute& attribute = all.emplace_back(Attribute{to_text(item[0], "a name")});
    const nb::object given = item[1];
    const auto* type = std::ranges::find(types, given.ptr(), &handle::ptr);
    if (type == types.end()) attribute.default_value = to_value(op, attribute.name, given);
    attribute.type = static_cast<Type>(attribute.default_value ? attribute.default_value->index()
                                                               : type - types.begin());
  }
  return all;
}

std::vector<DType> to_dtypes(handle spellings) {
  std::vector<DType> all;
  for (const handle spelling : require_list(spellings, "dtypes"))
    all.push_back(to_op_dtype(spelling));
  return all;
}

std::optional<Op> to_backward(handle backward) {
  if (backward.is_none()) return std::nullopt;
  if (nb::isinstance<PyOp>(backward)) return nb::cast<const PyOp&>(backward).op;
  fail<ArgumentError>("backward must be an Op, not {}", class_of(backward));
}

int to_capability(handle capability) {
  if (int number = 0; nb::try_cast(capability, number, false)) return number;
  fail<ArgumentError>("capability is {}. Write 75 for compute capability 7.5.",
                      nb::repr(capability).c_str());
}

void define(PyOp* self, handle name, handle source, const nb::kwargs& given) {
  const std::string op = to_text(name, "an operator's name");
  if (!nb::isinstance<nb::str>(source) && !nb::isinstance<nb::bytes>(source)) {
    fail<ArgumentError>("{}: the source must be CUDA C++ as text, and not {}", op,
                        class_of(source));
  }
  constexpr const char* port = R"({"x": "T[rows, columns]"})";
  new (self) PyOp(
      Op(OpDefinition{.name = op,
                      .source = to_text(source, "the source"),
                      .inputs = to_named_rules(given["inputs"], "inputs", port),
                      .outputs = to_named_rules(given["outputs"], "outputs", port),
                      .attributes = to_declarations(op, given["attributes"]),
                      .dtypes = to_dtypes(given["dtypes"]),
                      .scalars = to_named_rules(given["scalars"], "scalars", R"({"n": "x.size"})"),
                      .threads = to_extents(given["threads"]),
                      .grid = to_extents(given["grid"]),
                      .block = to_extents(given["block"]),
                      .shared_bytes = to_rule(given["shared_bytes"]),
                      .zeroed = to_names(given["zeroed"], "zeroed"),
                      .backward = to_backward(given["backward"]),
                      .kernel = to_text(given["kernel"], "kernel"),
                      .capability = to_capability(given["capability"]),
                      .options = to_options(given["options"], given["include_dirs"],
                                            given["headers"], nb::none())}));
}

PyOp define_elementwise(handle name, handle expression, const nb::kwargs& given) {
  const std::string op = to_text(name, "an operator's name");
  return PyOp(Op::elementwise(
      {.name = op,
       .expression = to_text(expression, "the expression"),
       .inputs = to_names(given["inputs"], "inputs"),
       .attributes = to_declarations(op, given["attributes"]),
       .derivatives = to_named_rules(given["derivatives"], "derivatives", R"x({"x": "cos(x)"})x"),
       .dtypes = to_dtypes(given["dtypes"]),
       .preamble = to_text(given["preamble"], "the preamble"),
       .capability = to_capability(given["capability"]),
       .options =
           to_options(given["options"], given["include_dirs"], given["headers"], nb::none())}));
}

}  // namespace

DType to_op_dtype(handle spelling) {
  // By name, so that bfloat16 needs no package that adds it to NumPy.
  const nb::str text(spelling);
  std::string_view name = text.c_str();
  if (name.starts_with("torch.")) name.remove_prefix(name.find('.') + 1);
  if (const auto dtype = operators::find_dtype(name)) return *dtype;
  return to_dtype(as_numpy_dtype(spelling));
}

void bind_op_definitions(nb::class_<PyOp>& type) {
  type.def("__init__", &define, "name"_a.none(), "source"_a.none(), "given"_a)
      .def_static("elementwise", &define_elementwise, "name"_a.none(), "expression"_a.none(),
                  "given"_a)
      .def_static(
          "gelu",
          [](bool has_bias, bool is_tanh) {
            using enum ops::Approximate;
            return PyOp(operators::gelu(has_bias, is_tanh ? tanh : none));
          },
          "has_bias"_a, "is_tanh"_a)
      .def_static("add_scalar", [] { return PyOp(operators::add_scalar()); })
      .def_static(
          "deserialize",
          [](handle text) {
            const std::string form = to_text(text, "a serialised operator");
            return PyOp(without_gil([&] { return Op::deserialize(form); }));
          },
          "text"_a.none());
}

}  // namespace cukiln::python
