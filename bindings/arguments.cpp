#include "arguments.hpp"

#include <nanobind/stl/string.h>

#include "arrays.hpp"
#include "dlpack.hpp"
#include "driver/api.hpp"
#include "numpy.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using detail::Argument;
using detail::Direction;
using detail::Inexact;
using Kind = DType::Kind;

template <Direction Way>
struct DirectedAs : Directed {
  explicit DirectedAs(nb::object host) : Directed{std::move(host), Way} {}
};

PyTypeObject* array_type = nullptr;

// Python's own numbers have a kind but no size.
constexpr DType python_int{Kind::integer, 0};
constexpr DType python_float{Kind::real, 0};
constexpr DType python_complex{Kind::complex, 0};

Argument convert_wide_integer(nb::handle value, DType dtype, bool negative) {
  const nb::object magnitude = nb::steal(PyNumber_Absolute(value.ptr()));
  const nb::object high = magnitude >> nb::int_(64);
  if (nb::cast<int>(high.attr("bit_length")()) <= 64) {
    return detail::Integer{dtype, negative, PyLong_AsUnsignedLongLongMask(magnitude.ptr()),
                           PyLong_AsUnsignedLongLongMask(high.ptr())};
  }
  const double rounded = PyLong_AsDouble(value.ptr());
  if (PyErr_Occurred() == nullptr) return Inexact{dtype, rounded, 0};
  PyErr_Clear();
  return detail::Unusable{"an integer too large for any type"};
}

inline Argument convert_integer(PyObject* value, DType dtype) {
  int overflow = 0;
  const long long narrow = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow != 0) [[unlikely]] {
    return convert_wide_integer(value, dtype, overflow < 0);
  }
  return detail::to_integer(narrow, dtype);
}

Argument convert_complex(nb::handle value, DType dtype) {
  return Inexact{dtype, nb::cast<double>(value.attr("real")), nb::cast<double>(value.attr("imag"))};
}

nb::object ndarray_over_buffer(nb::handle object) {
  const nb::object memory = nb::steal(PyMemoryView_FromObject(object.ptr()));
  if (!memory) throw nb::python_error();
  // NumPy cannot read every struct that ctypes describes, and only the size matters here.
  if (nb::cast<std::string>(memory.attr("format")).starts_with("T{")) {
    const DType record{Kind::record, nb::cast<std::uint32_t>(memory.attr("itemsize"))};
    return call_numpy("frombuffer", memory, to_numpy_dtype(record));
  }
  return call_numpy("asarray", memory);
}

template <Direction Way>
void bind_direction(nb::module_& module, const char* name, const char* doc) {
  nb::class_<DirectedAs<Way>, Directed>(module, name, doc).def(nb::init<nb::object>(), "array"_a);
}

}  // namespace

std::optional<Borrowed> borrow_array_like(nb::handle object) {
  if (is_tensor(object)) return borrow_tensor(object);
  // This comes before DLPack because it names the stream that the array's library works on.
  if (auto array = borrow_cuda_array(object)) return array;
  if (nb::hasattr(object, "__dlpack__")) return borrow_dlpack(object, driver::legacy_stream);
  if (PyObject_CheckBuffer(object.ptr()) != 0) return borrow_ndarray(ndarray_over_buffer(object));
  return std::nullopt;
}

Arguments::Arguments(std::span<PyObject* const> objects) : list_(objects.size()) {
  for (std::size_t i = 0; i < list_.size(); ++i) {
    new (list_.place_of(i)) Argument(convert(objects[i]));
  }
}

Argument Arguments::convert_another(PyObject* object) { return convert(object); }

inline Argument Arguments::convert(PyObject* object) {
  if (Py_IS_TYPE(object, array_type) && nb::inst_ready(object)) {
    return nb::inst_ptr<PyArray>(object)->array.view();
  }
  if (PyLong_CheckExact(object)) return convert_integer(object, python_int);
  if (PyFloat_CheckExact(object)) return Inexact{python_float, PyFloat_AsDouble(object), 0};
  return convert_fallibly(object);
}

// The launch reports a failure here, since only it knows the parameter's name.
Argument Arguments::convert_fallibly(PyObject* object) {
  try {
    return taking_gil(
        [&] { return is_quick_tensor(object) ? tensors_.view(object) : convert_uncommon(object); });
  } catch (const ArgumentError& error) {
    return unusable(format("{}: {}", class_of(object), error.what()));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return unusable(format("{}: {}", class_of(object), nb::str(error.value()).c_str()));
  }
}

Argument Arguments::convert_uncommon(nb::handle object) {
  if (is_ndarray(object)) return view_ndarray(object);
  if (const PyArray* of_subclass = find_array(object.ptr())) return of_subclass->array.view();
  if (object.is_none()) return std::monostate{};
  if (is_numpy_scalar(object)) return convert_numpy_scalar(object);
  if (PyBool_Check(object.ptr())) return detail::to_integer(object.ptr() == Py_True);
  if (PyLong_Check(object.ptr())) return convert_integer(object.ptr(), python_int);
  if (PyFloat_Check(object.ptr())) return Inexact{python_float, nb::cast<double>(object), 0};
  if (PyComplex_Check(object.ptr())) return convert_complex(object, python_complex);
  if (PyTuple_Check(object.ptr())) return convert_tuple(object);
  if (nb::isinstance<Pointer>(object)) return nb::cast<Pointer>(object);
  if (nb::isinstance<Directed>(object)) {
    const auto& directed = nb::cast<const Directed&>(object);
    Argument argument = convert(directed.array.ptr());
    if (auto* view = std::get_if<detail::ArrayView>(&argument))
      view->direction = directed.direction;
    return argument;
  }
  return convert_array_like(object);
}

Argument Arguments::convert_array_like(nb::handle object) {
  if (is_tensor(object) && is_quick_tensor(object)) return tensors_.view(object);
  if (auto array = borrow_array_like(object)) return keep(std::move(*array));
  const bool is_list = PyList_Check(object.ptr());
  return unusable(class_of(object) +
                  (is_list ? ", which has no dtype; make it a NumPy array" : ""));
}

Argument Arguments::convert_numpy_scalar(nb::handle scalar) {
  if (Argument number; read_numpy_number(scalar.ptr(), number)) return number;
  const DType dtype = to_dtype(scalar.attr("dtype"));
  switch (dtype.kind) {
    case Kind::boolean:
    case Kind::integer:
    case Kind::unsigned_integer: return convert_integer(nb::int_(scalar).ptr(), dtype);
    case Kind::real:
    case Kind::bfloat: return Inexact{dtype, PyFloat_AsDouble(nb::float_(scalar).ptr()), 0};
    case Kind::complex: return convert_complex(scalar, dtype);
    case Kind::record: break;
  }
  const auto view =
      std::get<detail::ArrayView>(keep(borrow_ndarray(call_numpy("asarray", scalar))));
  return detail::Record{reinterpret_cast<const void*>(view.address), view.bytes()};
}

Argument Arguments::convert_tuple(nb::handle tuple) {
  const auto lanes = std::make_shared<std::vector<detail::Number>>();
  kept_.push_front(lanes);
  for (const nb::handle item : tuple) {
    const Argument lane = PyTuple_Check(item.ptr()) ? Argument{} : convert(item.ptr());
    if (const auto* integer = std::get_if<detail::Integer>(&lane)) {
      lanes->emplace_back(*integer);
    } else if (const auto* inexact = std::get_if<Inexact>(&lane)) {
      lanes->emplace_back(*inexact);
    } else {
      return unusable(format("a tuple that holds {}", class_of(item)));
    }
  }
  return detail::Numbers{*lanes};
}

Argument Arguments::keep(Borrowed array) {
  kept_.push_front(std::move(array.owner));
  return array.view;
}

detail::Unusable Arguments::unusable(std::string description) {
  description = description.substr(0, description.find('\n'));  // PyTorch appends a backtrace.
  if (description.ends_with('.')) description.pop_back();
  const auto text = std::make_shared<std::string>(std::move(description));
  kept_.push_front(text);
  return {text->c_str()};
}

void bind_arguments(nb::module_& module) {
  array_type = reinterpret_cast<PyTypeObject*>(nb::type<PyArray>().ptr());

  nb::class_<Pointer>(module, "Pointer", "A raw device address, which a launch does not check.")
      .def(nb::init<std::uint64_t>(), "address"_a)
      .def_ro("address", &Pointer::address)
      .def("__repr__", [](Pointer self) { return format("Pointer({:#x})", self.address); });

  nb::class_<Directed>(module, "_Directed").def_ro("array", &Directed::array);
  bind_direction<Direction::in>(module, "In", "A host array that is copied to the device only.");
  bind_direction<Direction::out>(
      module, "Out",
      "A host array that is copied back only: the kernel sees garbage, and must write all of it.");
  bind_direction<Direction::in_out>(module, "InOut", "A host array that is copied both ways.");
}

}  // namespace cukiln::python
