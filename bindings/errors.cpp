#include <cstring>
#include <vector>

#include "python.hpp"
#include "runtime/embedding.hpp"
#include "signals.hpp"

namespace cukiln::python {
namespace {

struct Translation {
  bool (*matches)(const Error&);
  PyObject* type;
};

/// Bases first.
std::vector<Translation>& translations() {
  static auto& all = *new std::vector<Translation>;
  return all;
}

template <class Failure>
nb::handle declare(nb::module_& module, const char* name, const nb::tuple& bases, const char* doc) {
  PyObject* type =
      PyErr_NewExceptionWithDoc(format("cukiln.{}", name).c_str(), doc, bases.ptr(), nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr(name) = nb::handle(type);
  const auto matches = [](const Error& error) {
    return std::is_same_v<Failure, Error> || typeid(error) == typeid(Failure);
  };
  translations().push_back({matches, type});
  return type;
}

PyObject* (*special_class_for)(const Error&) = nullptr;

void set_error(const Error& error) {
  if (typeid(error) == typeid(detail::Interrupted) && raise_interruption()) return;
  PyObject* type = nullptr;
  for (const Translation& translation : translations()) {
    if (translation.matches(error)) type = translation.type;
  }
  if (PyObject* special = special_class_for != nullptr ? special_class_for(error) : nullptr) {
    type = special;
  }
  // A path in the message need not be UTF-8.
  const nb::object message =
      nb::steal(PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "replace"));
  if (message) PyErr_SetObject(type, message.ptr());
}

}  // namespace

void choose_error_classes_with(PyObject* (*class_for)(const Error&)) {
  special_class_for = class_for;
}

void set_python_error() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    set_error(error);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

void bind_errors(nb::module_& module) {
  const nb::handle base =
      declare<Error>(module, "Error", nb::make_tuple(nb::handle(PyExc_Exception)),
                     "The base of everything that cukiln raises.");
  declare<SetupError>(module, "SetupError", nb::make_tuple(base),
                      "The driver, a device or the CUDA toolkit is missing or unusable.");
  declare<CompileError>(module, "CompileError", nb::make_tuple(base),
                        "Source does not compile, or an image does not load.");
  declare<ArgumentError>(module, "ArgumentError", nb::make_tuple(base, nb::handle(PyExc_TypeError)),
                         "An argument or a name was refused. Nothing ran.");
  declare<LaunchError>(module, "LaunchError", nb::make_tuple(base),
                       "The device cannot run this grid, block or shared size. Nothing ran.");
  declare<KernelFault>(module, "KernelFault", nb::make_tuple(base),
                       "A kernel failed while it ran. The next wait reports it.");
  // In the other order its `__new__` refuses to be called, and Dask cannot bring it back.
  declare<OutOfMemoryError>(module, "OutOfMemoryError",
                            nb::make_tuple(nb::handle(PyExc_MemoryError), base),
                            "The device has too little free memory.");

  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_error(error);
    }
  });
}

}  // namespace cukiln::python
