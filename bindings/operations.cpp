// Elementwise operations. On arrays they run, and on a fused function's values they are traced.
// The operators are raw type slots, and keep the GIL, since a small `a + b` is meant to cost little
// more than its launch.

#include "arguments.hpp"
#include "array/catalogue.hpp"
#include "array/long_wait.hpp"
#include "arrays.hpp"
#include "fuse.hpp"
#include "numpy.hpp"
#include "operands.hpp"
#include "stable_abi.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using detail::Op;

nb::object call_function(Op op, Objects objects, nb::handle out, nb::handle spelling) {
  const std::optional<DType> dtype = to_optional_dtype(spelling);
  if (is_any_traced(objects)) {
    if (!out.is_none()) throw ArgumentError("a fused function returns its results, and has no out");
    return trace({.op = op, .dtype = dtype}, objects);
  }
  Array result = apply(op, Operands(objects, out).checked(name_of(op)), {to_out(out), dtype});
  return out.is_none() ? to_python(std::move(result)) : nb::borrow(out);
}

PyObject* call_operator(Op op, Objects objects, bool in_place) {
  return guarded([&]() -> PyObject* {
    if (is_any_traced(objects)) [[unlikely]] {
      return trace({.op = op, .is_operator = true, .is_in_place = in_place}, objects)
          .release()
          .ptr();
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

void bind_function(nb::module_& module, Op op) {
  using nb::handle;
  const auto define = [&](auto function, const auto&... parameters) {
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
  if (PyFloat_CheckExact(object)) return PyFloat_AsDouble(object);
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
  detail::wrap_long_waits(
      [](const detail::Work& work) { holds_gil() ? without_gil(work) : work(); });
  bind_fuse(module);
  for (int op = 0; op <= static_cast<int>(Op::where); ++op)
    bind_function(module, static_cast<Op>(op));
}

}  // namespace cukiln::python
