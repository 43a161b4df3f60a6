#include "fuse.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <map>

#include "numpy.hpp"
#include "stable_abi.hpp"
#include "step_form.hpp"
#include "support/characters.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using detail::Formula;
using detail::Op;

/// What a fused function sees in place of an argument, or of anything computed from one.
struct Traced {
  std::shared_ptr<Formula> formula;
  Formula::Node node;
};

PyTypeObject* traced_type = nullptr;

const Traced* find_traced(PyObject* object) {
  const bool is_one = Py_IS_TYPE(object, traced_type) && nb::inst_ready(object);
  return is_one ? nb::inst_ptr<Traced>(object) : nullptr;
}

const Traced* first_traced(Objects objects) {
  for (PyObject* object : objects) {
    if (const Traced* traced = find_traced(object)) return traced;
  }
  return nullptr;
}

Formula::Node to_node(Formula& formula, nb::handle object) {
  const Traced* traced = find_traced(object.ptr());
  if (formula.result_count() != 0 || (traced != nullptr && traced->formula.get() != &formula)) {
    throw ArgumentError("a traced value is used outside the call of the function that it is from");
  }
  if (traced != nullptr) return traced->node;
  if (const auto number = to_number(object)) return formula.add({.constant = number->number});
  fail<ArgumentError>(
      "{}: a fused function computes with its arguments and with numbers, but has {}.{}",
      formula.name(), class_of(object),
      is_array_like(object) ? " Pass the array as an argument." : "");
}

/// A function's formulas, by the number of arguments. The function itself is in the instance's
/// dictionary, where the garbage collector sees it.
struct Fused {
  struct Trace {
    std::shared_ptr<const Formula> formula;
    bool gives_tuple;
  };

  std::map<std::size_t, Trace> traces;

  ~Fused() { drop_without_gil(traces); }
};

std::string kernel_name(nb::handle function) {
  const nb::str given(nb::getattr(function, "__name__", nb::str("")));
  std::string name = nb::bytes(given.attr("encode")("ascii", "ignore")).c_str();
  std::erase_if(name, [](char c) { return !is_in_name(c); });
  return name.empty() || is_digit(name[0]) ? "fused" : name;
}

Fused::Trace trace_function(nb::handle function, std::size_t count) {
  const auto formula = std::make_shared<Formula>(kernel_name(function), count);
  nb::list arguments;
  for (Formula::Node node = 0; std::cmp_less(node, count); ++node) {
    arguments.append(Traced{formula, node});
  }
  const nb::object returned = taking_gil([&] { return function(*arguments); });
  const bool gives_tuple = PyTuple_Check(returned.ptr()) || PyList_Check(returned.ptr());
  const nb::tuple results = gives_tuple ? nb::tuple(returned) : nb::make_tuple(returned);
  if (returned.is_none() || results.empty()) {
    fail<ArgumentError>("{}: a fused function must return its results", formula->name());
  }
  std::vector<Formula::Node> nodes;
  for (const nb::handle result : results) nodes.push_back(to_node(*formula, result));
  for (const Formula::Node node : nodes) formula->add_result(node);
  return {formula, gives_tuple};
}

nb::object run_trace(const Fused::Trace& trace, Objects objects, nb::handle out) {
  const Formula& formula = *trace.formula;
  std::vector<std::optional<Array>> results(formula.result_count());
  nb::tuple outs;
  if (!out.is_none()) {
    outs = PyTuple_Check(out.ptr()) ? nb::borrow<nb::tuple>(out) : nb::make_tuple(out);
    if (outs.size() != results.size()) {
      fail<ArgumentError>("{} has {} results, but out has {}", formula.name(), results.size(),
                          outs.size());
    }
    for (std::size_t k = 0; k < results.size(); ++k) results[k] = to_out(outs[k]);
  }
  const nb::handle first_out = outs.empty() ? nb::handle(Py_None) : nb::handle(outs[0]);
  formula.evaluate(Operands(objects, first_out).checked(formula.name()), results);

  const auto result = [&](std::size_t k) {
    return outs.empty() || outs[k].is_none() ? to_python(std::move(*results[k]))
                                             : nb::borrow(outs[k]);
  };
  if (!trace.gives_tuple) return result(0);
  nb::list all;
  for (std::size_t k = 0; k < results.size(); ++k) all.append(result(k));
  return nb::tuple(all);
}

/// The arguments of a call with keywords, by position.
nb::tuple by_position(nb::handle function, const nb::args& given, const nb::kwargs& keywords) {
  const nb::object bound =
      nb::module_::import_("inspect").attr("signature")(function).attr("bind")(*given, **keywords);
  bound.attr("apply_defaults")();
  if (nb::len(nb::getattr(bound, "kwargs")) != 0) {
    throw ArgumentError("a fused function's parameters cannot be keyword-only");
  }
  return nb::cast<nb::tuple>(bound.attr("args"));
}

const Fused::Trace& trace_for(nb::pointer_and_handle<Fused> self, std::size_t count) {
  auto& traces = self.p->traces;
  if (const auto known = traces.find(count); known != traces.end()) return known->second;
  const nb::object function = nb::getattr(self.h, "__wrapped__");
  return traces.emplace(count, trace_function(function, count)).first->second;
}

nb::object call_fused(nb::pointer_and_handle<Fused> self, const nb::args& given, nb::handle out,
                      const nb::kwargs& keywords) {
  const auto function = [&] { return nb::getattr(self.h, "__wrapped__"); };
  const nb::tuple arguments =
      keywords.empty() ? nb::borrow<nb::tuple>(given) : by_position(function(), given, keywords);
  const TupleItems items(arguments);
  const Objects objects = items.span();
  if (is_any_traced(objects) && out.is_none()) return function()(*arguments);
  return run_trace(trace_for(self, objects.size()), objects, out);
}

/// The steps after the operands, the results, and whether those make a tuple.
nb::tuple trace_form(nb::pointer_and_handle<Fused> self, std::size_t count) {
  const auto& [formula, gives_tuple] = trace_for(self, count);
  std::vector<StepForm> steps;
  for (const Formula::Step& step : std::span(formula->steps()).subspan(count)) {
    steps.push_back(form_of(step));
  }
  return nb::make_tuple(steps, formula->results(), gives_tuple);
}

/// Takes the steps again, within the trace that `arguments` are from, and gives the results.
nb::list replay(const nb::tuple& arguments, const std::vector<StepForm>& steps,
                const std::vector<std::size_t>& results) {
  const TupleItems items(arguments);
  const Traced* traced = first_traced(items.span());
  if (traced == nullptr) {
    throw ArgumentError(
        "a fused function that was unpickled needs at least one argument, and within another "
        "fused function, one that is traced");
  }
  Formula& formula = *traced->formula;
  std::vector<Formula::Node> nodes;
  for (const nb::handle argument : arguments) nodes.push_back(to_node(formula, argument));
  for (const StepForm& step : steps) nodes.push_back(formula.add(step_from(step, nodes)));
  nb::list values;
  for (const std::size_t result : results) values.append(Traced{traced->formula, nodes.at(result)});
  return values;
}

void bind_traced(nb::module_& module) {
  nb::class_<Traced> traced(module, "_Traced", nb::type_slots(operator_slots()));
  traced_type = reinterpret_cast<PyTypeObject*>(traced.ptr());
  traced.attr("__array_ufunc__") = nb::none();
  const auto method = [](Op op) {
    return [op](nb::handle self) { return trace({.op = op}, std::array{self.ptr()}); };
  };
  traced.def_prop_ro("real", method(Op::real))
      .def_prop_ro("imag", method(Op::imag))
      .def("conj", method(Op::conj))
      .def("astype",
           [](nb::handle self, nb::handle dtype) {
             return trace({.op = Op::astype, .dtype = to_dtype(as_numpy_dtype(dtype))},
                          std::array{self.ptr()});
           })
      .def("__getattr__", [](const Traced& self, const std::string& name) {
        throw nb::attribute_error(
            format("{}: a fused function works on one element at a time, and its values have no {}",
                   self.formula->name(), name)
                .c_str());
      });
  for (const char* name : {"__bool__", "__float__", "__index__", "__complex__", "__len__",
                           "__iter__", "__getitem__", "__array__"}) {
    traced.def(name, [](const Traced& self, const nb::args&, const nb::kwargs&) {
      fail<ArgumentError>(
          "{}: a fused function is traced once, with no values, so it cannot branch on one, index "
          "it or pass it to math or NumPy. Use cukiln's functions: where in place of `if`, "
          "& of `and`, and | of `or`.",
          self.formula->name());
    });
  }
}

}  // namespace

bool is_any_traced(Objects objects) { return first_traced(objects) != nullptr; }

nb::object trace(Formula::Step step, Objects objects) {
  const std::shared_ptr<Formula>& formula = first_traced(objects)->formula;
  for (std::size_t k = 0; k < objects.size(); ++k) step.operands[k] = to_node(*formula, objects[k]);
  if (step.is_in_place && step.operands[0] < formula->operand_count()) {
    fail<ArgumentError>(
        "{}: a fused function cannot change its argument. Return the new value, and call it with "
        "out=.",
        formula->name());
  }
  return nb::cast(Traced{formula, formula->add(step)});
}

void bind_fuse(nb::module_& module) {
  bind_traced(module);
  nb::class_<Fused>(module, "fuse", nb::dynamic_attr(), nb::is_final(), nb::is_weak_referenceable(),
                    "A decorator that turns an elementwise function of arrays and numbers into one "
                    "kernel. A call may give out=.")
      .def(
          "__init__",
          [](nb::pointer_and_handle<Fused> self, nb::handle function) {
            if (PyCallable_Check(function.ptr()) == 0) {
              fail<ArgumentError>("fuse takes a function, but got {}", class_of(function));
            }
            nb::module_::import_("functools").attr("update_wrapper")(self.h, function);
            new (self.p) Fused;
          },
          "function"_a)
      .def("__call__", &call_fused, "args"_a, "out"_a = nb::none(), "kwargs"_a);
  module.def("_trace_form", &trace_form);
  module.def("_replay", &replay);
  module.def("_traced_counts", [](const Fused& self) {
    nb::list counts;
    for (const auto& known : self.traces) counts.append(known.first);
    return counts;
  });
}

}  // namespace cukiln::python
