// Elementwise operations, and `fuse`. The same operators and functions serve both: on arrays they
// run, and on traced values they add a step to a formula. The operators are raw type slots, and
// keep the GIL, since a small `a + b` is meant to cost little more than its launch.

#include <nanobind/stl/string.h>

#include <cctype>
#include <forward_list>
#include <map>

#include "arguments.hpp"
#include "array/catalogue.hpp"
#include "array/formula.hpp"
#include "array/long_wait.hpp"
#include "arrays.hpp"
#include "numpy.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using detail::Formula;
using detail::Op;
using Objects = std::span<PyObject* const>;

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

bool is_array_like(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) ||
         nb::hasattr(object, "__dlpack__") || nb::hasattr(object, "__cuda_array_interface__");
}

/// A call's objects as operands, with the Arrays that had to be made for some of them.
class Operands {
 public:
  explicit Operands(Objects objects) {
    for (PyObject* object : objects) {
      if (const PyArray* array = find_array(object)) {
        operands_.push_back(array->array);
      } else if (const std::optional<Operand> number = to_number(object)) {
        operands_.push_back(*number);
      } else if (is_array_like(object)) {
        operands_.push_back(convert(object, objects));
      } else {
        unusable_ = object;
      }
    }
  }

  bool are_usable() const { return !unusable_; }

  std::span<const Operand> checked(std::string_view name) const {
    if (are_usable()) return operands_;
    fail<ArgumentError>("{} takes arrays and numbers, but got {}", name, class_of(unusable_));
  }

 private:
  const Array& convert(nb::handle object, Objects all) {
    const PyArray* peer = nullptr;
    for (PyObject* other : all) peer = peer != nullptr ? peer : find_array(other);
    return nb::cast<const PyArray&>(made_.emplace_front(as_array_beside(peer, object))).array;
  }

  detail::SmallVector<Operand, 3> operands_;
  std::forward_list<nb::object> made_;
  nb::handle unusable_;
};

Formula::Node to_node(Formula& formula, nb::handle object) {
  const Traced* traced = find_traced(object.ptr());
  if (formula.result_count() != 0 || (traced != nullptr && traced->formula.get() != &formula)) {
    throw ArgumentError("a traced value is used outside the call of the function that it is from");
  }
  if (traced != nullptr) return traced->node;
  if (const auto number = to_number(object)) return formula.add({.constant = number->number});
  fail<ArgumentError>(
      "{}: a fused function computes with its arguments and with numbers, but has "
      "{}.{}",
      formula.name(), class_of(object),
      is_array_like(object) ? " Pass the array as an argument." : "");
}

nb::object trace(const Traced& among, Formula::Step step, Objects objects) {
  for (std::size_t k = 0; k < objects.size(); ++k) {
    step.operands[k] = to_node(*among.formula, objects[k]);
  }
  return nb::cast(Traced{among.formula, among.formula->add(step)});
}

nb::object call_function(Op op, Objects objects, nb::handle out, nb::handle spelling) {
  const std::optional<DType> dtype = to_optional_dtype(spelling);
  if (const Traced* traced = first_traced(objects)) {
    if (!out.is_none()) throw ArgumentError("a fused function returns its results, and has no out");
    return trace(*traced, {.op = op, .dtype = dtype}, objects);
  }
  Array result = apply(op, Operands(objects).checked(name_of(op)), {to_out(out), dtype});
  return out.is_none() ? to_python(std::move(result)) : nb::borrow(out);
}

PyObject* call_operator(Op op, Objects objects, bool in_place) {
  return guarded([&]() -> PyObject* {
    if (const Traced* traced = first_traced(objects)) [[unlikely]] {
      if (in_place && traced->node < traced->formula->operand_count() &&
          traced == find_traced(objects[0])) {
        fail<ArgumentError>(
            "{}: a fused function cannot change its argument. Return the new value, "
            "and call it with out=.",
            traced->formula->name());
      }
      return trace(*traced, {.op = op, .keeps_weak = true}, objects).release().ptr();
    }
    const Operands operands(objects);
    if (!operands.are_usable()) Py_RETURN_NOTIMPLEMENTED;
    const auto all = operands.checked({});
    if (!in_place) return to_python(apply(op, all, {})).release().ptr();
    apply(op, all, {.out = *all[0].array});
    return Py_NewRef(objects[0]);
  });
}

template <Op Which>
PyObject* unary(PyObject* x) {
  return call_operator(Which, {&x, 1}, false);
}

template <Op Which, bool InPlace = false>
PyObject* binary(PyObject* x, PyObject* y) {
  return call_operator(Which, std::array{x, y}, InPlace);
}

template <bool InPlace>
PyObject* raise_to(PyObject* x, PyObject* y, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return binary<Op::power, InPlace>(x, y);
}

PyObject* compare(PyObject* x, PyObject* y, int relation) {
  static_assert(Py_LT == 0 && Py_GE == 5);
  constexpr std::array ops{Op::less,      Op::less_equal, Op::equal,
                           Op::not_equal, Op::greater,    Op::greater_equal};
  return call_operator(ops[relation], std::array{x, y}, false);
}

PyObject* refuse_product(PyObject*, PyObject*) {
  return guarded([]() -> PyObject* {
    throw ArgumentError(
        "an Array has no linear algebra. Use cukiln.dot for two vectors, or hand it "
        "to CuPy or PyTorch, which take it without a copy.");
  });
}

template <class Function>
PyType_Slot slot(int which, Function* function) {
  return {which, reinterpret_cast<void*>(function)};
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
  std::string name = nb::str(nb::getattr(function, "__name__", nb::str(""))).c_str();
  std::erase_if(name,
                [](unsigned char c) { return c >= 0x80 || (std::isalnum(c) == 0 && c != '_'); });
  return name.empty() || std::isdigit(name[0]) != 0 ? "fused" : name;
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

Objects objects_of(const nb::tuple& tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), tuple.size()};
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
  formula.evaluate(Operands(objects).checked(formula.name()), results);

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

nb::object call_fused(nb::pointer_and_handle<Fused> self, const nb::args& given, nb::handle out,
                      const nb::kwargs& keywords) {
  const auto function = [&] { return nb::getattr(self.h, "__wrapped__"); };
  const nb::tuple arguments =
      keywords.empty() ? nb::borrow<nb::tuple>(given) : by_position(function(), given, keywords);
  const Objects objects = objects_of(arguments);
  if (first_traced(objects) != nullptr && out.is_none()) return function()(*arguments);
  auto& traces = self.p->traces;
  auto known = traces.find(objects.size());
  if (known == traces.end()) {
    known = traces.emplace(objects.size(), trace_function(function(), objects.size())).first;
  }
  return run_trace(known->second, objects, out);
}

void bind_traced(nb::module_& module) {
  nb::class_<Traced> traced(module, "_Traced", nb::type_slots(operator_slots()));
  traced_type = reinterpret_cast<PyTypeObject*>(traced.ptr());
  traced.attr("__array_ufunc__") = nb::none();
  const auto method = [](Op op) {
    return [op](nb::handle self) {
      return call_function(op, std::array{self.ptr()}, nb::none(), nb::none());
    };
  };
  traced.def_prop_ro("real", method(Op::real))
      .def_prop_ro("imag", method(Op::imag))
      .def("conj", method(Op::conj))
      .def("astype",
           [](nb::handle self, nb::handle dtype) {
             return call_function(Op::astype, std::array{self.ptr()}, nb::none(),
                                  as_numpy_dtype(dtype));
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
          "it or pass it to math or NumPy. Use cukiln's functions: where for if, & and | for and "
          "and "
          "or.",
          self.formula->name());
    });
  }
}

void bind_fuse(nb::module_& module) {
  nb::class_<Fused>(module, "fuse", nb::dynamic_attr(), nb::is_final(),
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
}

void bind_function(nb::module_& module, Op op) {
  using nb::handle;
  const auto define = [&](auto function, auto... parameters) {
    const std::string doc =
        op == Op::erf ? "The error function of each element." : format("As numpy.{}.", name_of(op));
    module.def(name_of(op), function, parameters..., "out"_a = nb::none(), nb::kw_only(),
               "dtype"_a = nb::none(), doc.c_str());
  };
  if (arity_of(op) == 1) {
    define([op](handle x, handle out,
                handle dtype) { return call_function(op, std::array{x.ptr()}, out, dtype); },
           "x"_a);
  } else if (arity_of(op) == 2) {
    define(
        [op](handle x, handle y, handle out, handle dtype) {
          return call_function(op, std::array{x.ptr(), y.ptr()}, out, dtype);
        },
        "x"_a, "y"_a);
  } else {
    define(
        [op](handle condition, handle x, handle y, handle out, handle dtype) {
          return call_function(op, std::array{condition.ptr(), x.ptr(), y.ptr()}, out, dtype);
        },
        "condition"_a, "x"_a, "y"_a);
  }
}

}  // namespace

std::optional<Operand> to_number(nb::handle handle) {
  PyObject* object = handle.ptr();
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (!PyLong_Check(object) && !PyFloat_Check(object) && !PyComplex_Check(object) &&
      !is_numpy_scalar(object)) {
    return std::nullopt;
  }
  const Arguments converted({&object, 1});
  const detail::Argument& argument = converted.span()[0];
  if (const auto* integer = std::get_if<detail::Integer>(&argument))
    return detail::Number(*integer);
  if (const auto* inexact = std::get_if<detail::Inexact>(&argument))
    return detail::Number(*inexact);
  if (PyLong_Check(object)) throw ArgumentError("the integer is too large for any dtype");
  return std::nullopt;
}

const PyType_Slot* operator_slots() {
  static const PyType_Slot slots[] = {
      slot(Py_nb_add, binary<Op::add>),
      slot(Py_nb_inplace_add, binary<Op::add, true>),
      slot(Py_nb_subtract, binary<Op::subtract>),
      slot(Py_nb_inplace_subtract, binary<Op::subtract, true>),
      slot(Py_nb_multiply, binary<Op::multiply>),
      slot(Py_nb_inplace_multiply, binary<Op::multiply, true>),
      slot(Py_nb_true_divide, binary<Op::divide>),
      slot(Py_nb_inplace_true_divide, binary<Op::divide, true>),
      slot(Py_nb_floor_divide, binary<Op::floor_divide>),
      slot(Py_nb_inplace_floor_divide, binary<Op::floor_divide, true>),
      slot(Py_nb_remainder, binary<Op::remainder>),
      slot(Py_nb_inplace_remainder, binary<Op::remainder, true>),
      slot(Py_nb_and, binary<Op::bitwise_and>),
      slot(Py_nb_inplace_and, binary<Op::bitwise_and, true>),
      slot(Py_nb_or, binary<Op::bitwise_or>),
      slot(Py_nb_inplace_or, binary<Op::bitwise_or, true>),
      slot(Py_nb_xor, binary<Op::bitwise_xor>),
      slot(Py_nb_inplace_xor, binary<Op::bitwise_xor, true>),
      slot(Py_nb_lshift, binary<Op::left_shift>),
      slot(Py_nb_inplace_lshift, binary<Op::left_shift, true>),
      slot(Py_nb_rshift, binary<Op::right_shift>),
      slot(Py_nb_inplace_rshift, binary<Op::right_shift, true>),
      slot(Py_nb_power, raise_to<false>),
      slot(Py_nb_inplace_power, raise_to<true>),
      slot(Py_nb_negative, unary<Op::negative>),
      slot(Py_nb_positive, unary<Op::positive>),
      slot(Py_nb_absolute, unary<Op::abs>),
      slot(Py_nb_invert, unary<Op::invert>),
      slot(Py_nb_matrix_multiply, refuse_product),
      slot(Py_tp_richcompare, compare),
      {}};
  return slots;
}

void bind_operations(nb::module_& module) {
  detail::wrap_long_waits([](const detail::Work& work) {
    Py_IsInitialized() != 0 && PyGILState_Check() != 0 ? without_gil(work) : work();
  });
  bind_traced(module);
  bind_fuse(module);
  for (int op = 0; op <= static_cast<int>(Op::where); ++op)
    bind_function(module, static_cast<Op>(op));
}

}  // namespace cukiln::python
