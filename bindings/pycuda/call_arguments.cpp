#include "pycuda/call_arguments.hpp"

#include <nanobind/stl/string.h>

#include "arrays.hpp"
#include "numpy.hpp"
#include "pycuda/gpu_arrays.hpp"
#include "pycuda/layer.hpp"

namespace cukiln::python::pycuda {
namespace {

using compat::FormatError;
using detail::Argument;
using detail::ArrayView;
using Field = compat::ArgumentFormat::Field;
using Kind = DType::Kind;

/// Null, with no exception, if the object has no such attribute.
nb::object attribute_of(nb::handle object, const char* name) {
  return nb::getattr(object, name, nb::handle());
}

/// What is known of an array's elements, for the warning. Size 0 stands for nothing.
DType known_dtype(nb::handle dtype) {
  if (!dtype.is_valid() || !is_numpy_dtype(dtype)) return {};
  try {
    return to_dtype(dtype);
  } catch (const ArgumentError&) {
    return {};
  }
}

bool is_managed(nb::handle array) {
  nb::object base = array.attr("base");
  while (is_ndarray(base)) base = base.attr("base");
  return as_memory(base.ptr()) != nullptr && nb::hasattr(base, "attach");
}

[[noreturn]] void refuse_field(nb::handle object, Field field, const char* expected) {
  PyErr_Clear();
  fail<FormatError>("required argument is not {}: '{}' got {}", expected, field.code,
                    class_of(object));
}

Argument convert_complex_field(PyObject* object, Field field) {
  if (PyUnicode_Check(object)) refuse_field(object, field, "a complex");  // It would be parsed.
  const nb::object number = nb::steal(
      PyObject_CallFunctionObjArgs(reinterpret_cast<PyObject*>(&PyComplex_Type), object, nullptr));
  if (!number) refuse_field(object, field, "a complex");
  return detail::Inexact{field.dtype, PyComplex_RealAsDouble(number.ptr()),
                         PyComplex_ImagAsDouble(number.ptr())};
}

}  // namespace

CallArguments::CallArguments(std::span<PyObject* const> objects, Device device)
    : list_(objects.size()), device_(device) {
  for (std::size_t i = 0; i < list_.size(); ++i) {
    new (list_.place_of(i)) Argument(convert(objects[i], i));
  }
}

CallArguments::CallArguments(std::span<PyObject* const> objects, Device device,
                             const compat::ArgumentFormat& format)
    : list_(objects.size()), device_(device) {
  if (list_.size() != format.fields.size()) {
    fail<FormatError>("pack requires exactly {} arguments, but got {}", format.fields.size(),
                      list_.size());
  }
  for (std::size_t i = 0; i < list_.size(); ++i) {
    new (list_.place_of(i)) Argument(convert_field(objects[i], format.fields[i]));
  }
}

inline Argument CallArguments::convert(PyObject* object, std::size_t position) {
  if (const PyMemory* memory = as_memory(object)) return Pointer{memory->allocation.address};
  if (Argument number; read_numpy_number(object, number)) return number;
  if (Argument array; read_gpu_array(object, device_, array)) return array;
  if (PyLong_CheckExact(object) || PyFloat_CheckExact(object) || is_quick_tensor(object) ||
      nb::isinstance<PyArray>(object)) {
    return native_.convert_another(object);
  }
  return taking_gil([&] { return convert_uncommon(object, position); });
}

Argument CallArguments::convert_uncommon(nb::handle object, std::size_t position) {
  if (is_handler(object)) {
    const Use use(device_);
    const nb::object& memory = kept_.emplace_front(handlers_.add(object, position));
    const nb::object array = attribute_of(object, "array");
    return on_device(memory ? memory : nb::none(), array ? attribute_of(array, "dtype") : array);
  }
  if (is_ndarray(object)) return convert_ndarray(object);
  if (is_numpy_scalar(object) || PyLong_Check(object.ptr()) || is_tensor(object)) {
    return native_.convert_another(object.ptr());
  }
  // As in PyCUDA, the interface's strides and stream count for nothing.
  if (const nb::object interface = attribute_of(object, "__cuda_array_interface__")) {
    const nb::object dtype = attribute_of(object, "dtype");
    const bool has_dtype = dtype && is_numpy_dtype(dtype);
    const nb::object typestr = has_dtype ? nb::none() : interface.attr("get")("typestr");
    return on_device(interface["data"][0], typestr.is_none() ? dtype : as_numpy_dtype(typestr));
  }
  if (const nb::object memory = attribute_of(object, "gpudata")) {
    return on_device(kept_.emplace_front(memory), attribute_of(object, "dtype"));
  }
  if (PyIndex_Check(object.ptr()) != 0) return on_device(object, {});
  return native_.convert_another(object.ptr());
}

Argument CallArguments::convert_ndarray(nb::handle array) {
  ArrayView view = view_ndarray(array);
  if (is_managed(array)) {
    view.place = device_.state().place;
  } else if (view.dtype.kind != Kind::record && nb::cast<int>(array.attr("ndim")) == 0) {
    return native_.convert_another(nb::object(array[nb::tuple()]).ptr());
  } else if (view.layout == detail::Layout::strided) {
    return view_ndarray(kept_.emplace_front(call_numpy("ascontiguousarray", array)));
  }
  return view;
}

ArrayView CallArguments::on_device(nb::handle address, nb::handle dtype) const {
  // An empty array has no memory.
  const auto at = address.is_none() ? 0 : static_cast<compat::Address>(nb::int_(address));
  return {.address = at, .dtype = known_dtype(dtype), .place = device_.state().place};
}

inline Argument CallArguments::convert_field(PyObject* object, Field field) {
  switch (field.dtype.kind) {
    case Kind::boolean: return detail::to_integer(static_cast<bool>(nb::bool_(nb::handle(object))));
    case Kind::integer:
    case Kind::unsigned_integer:
      if (const PyMemory* memory = field.dtype.size == sizeof(Pointer) && !PyLong_CheckExact(object)
                                       ? as_memory(object)
                                       : nullptr) {
        return Pointer{memory->allocation.address};
      }
      return convert_integer_field(object, field);
    case Kind::real: {
      const double value = PyFloat_AsDouble(object);
      if (value == -1 && PyErr_Occurred() != nullptr) refuse_field(object, field, "a float");
      return detail::Inexact{field.dtype, field.code == 'f' ? static_cast<float>(value) : value, 0};
    }
    case Kind::complex: return convert_complex_field(object, field);
    default: return convert_bytes_field(object, field);
  }
}

Argument CallArguments::convert_integer_field(nb::handle object, Field field) {
  const bool is_int = PyLong_CheckExact(object.ptr());
  const nb::object number = is_int ? nb::borrow(object) : nb::steal(PyNumber_Index(object.ptr()));
  if (!number) {
    PyErr_Clear();
    // Beyond PyCUDA, a pointer may be given as the array itself.
    const Argument array = field.dtype.size == sizeof(Pointer) ? convert(object.ptr()) : Argument{};
    const auto* view = std::get_if<ArrayView>(&array);
    if (view != nullptr && view->place != detail::on_host && handlers_.empty()) return array;
    if (object.is_none() && field.dtype.size == sizeof(Pointer)) return Pointer{};
    refuse_field(object, field, "an integer");
  }
  Argument converted = native_.convert_another(number.ptr());
  auto* integer = std::get_if<detail::Integer>(&converted);
  const bool is_signed = field.dtype.kind == Kind::integer;
  const std::uint64_t most = UINT64_MAX >> (64 - 8 * field.dtype.size + (is_signed ? 1 : 0));
  const std::uint64_t most_negative = is_signed ? most + 1 : field.code == 'P' ? most / 2 + 1 : 0;
  if (integer == nullptr || integer->high != 0 ||
      integer->low > (integer->negative ? most_negative : most)) {
    fail<FormatError>("'{}' format requires {}{} <= number <= {}", field.code,
                      most_negative != 0 ? "-" : "", most_negative, most);
  }
  if (integer->negative && !is_signed) return Pointer{0 - integer->low};
  integer->dtype = field.dtype;
  return converted;
}

Argument CallArguments::convert_bytes_field(nb::handle object, Field field) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) refuse_field(object, field, "bytes-like");
  const nb::object given = nb::steal(PyBytes_FromObject(object.ptr()));
  if (!given) throw nb::python_error();
  std::string bytes(PyBytes_AsString(given.ptr()), PyBytes_Size(given.ptr()));
  const std::size_t size = field.dtype.size;
  if (field.code == 'c' && bytes.size() != 1) refuse_field(object, field, "one byte");
  if (field.code == 'p' && size != 0) {
    const std::size_t length = std::min({bytes.size(), size - 1, std::size_t{UINT8_MAX}});
    bytes.insert(0, 1, static_cast<char>(length));
  }
  bytes.resize(size);
  const nb::object& kept = kept_.emplace_front(nb::bytes(bytes.data(), size));
  return detail::Record{PyBytes_AsString(kept.ptr()), size};
}

}  // namespace cukiln::python::pycuda
