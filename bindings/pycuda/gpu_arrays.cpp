#include "pycuda/gpu_arrays.hpp"

#include <vector>

#include "numpy.hpp"
#include "pycuda/layer.hpp"
#include "runtime/embedding.hpp"

namespace cukiln::python::pycuda {
namespace {

// What these refer to is never released.
PyTypeObject* array_type = nullptr;
PyObject* gpudata_name = nullptr;
PyObject* dtype_name = nullptr;
std::vector<std::pair<PyObject*, DType>> usual_dtypes;

void set_array_class(nb::handle type) {
  gpudata_name = PyUnicode_InternFromString("gpudata");
  dtype_name = PyUnicode_InternFromString("dtype");
  // NumPy has one object for each of these, so they can be known by address.
  for (const char code : std::string_view("fdiIlLBbhHFD?eqQ")) {
    nb::object dtype = as_numpy_dtype(nb::str(&code, 1));
    const DType ours = to_dtype(dtype);
    usual_dtypes.emplace_back(dtype.release().ptr(), ours);
  }
  array_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
}

std::optional<compat::Address> address_of(nb::handle gpudata) {
  if (const PyMemory* memory = as_memory(gpudata.ptr())) return memory->allocation.address;
  compat::Address address = 0;
  if (PyLong_CheckExact(gpudata.ptr()) && nb::try_cast(gpudata, address)) return address;
  return std::nullopt;
}

}  // namespace

bool read_gpu_array(PyObject* object, Device device, detail::Argument& argument) {
  if (array_type == nullptr || PyObject_TypeCheck(object, array_type) == 0) return false;
  const nb::object gpudata = nb::getattr(object, gpudata_name, nb::handle());
  const nb::object dtype = nb::getattr(object, dtype_name, nb::handle());
  const auto address = gpudata ? address_of(gpudata) : std::nullopt;
  if (!address) return false;
  for (const auto& [theirs, ours] : usual_dtypes) {
    if (theirs != dtype.ptr()) continue;
    argument =
        detail::ArrayView{.address = *address, .dtype = ours, .place = detail::place_of(device)};
    return true;
  }
  return false;
}

void bind_gpu_arrays(nb::module_& module) { module.def("set_array_class", &set_array_class); }

}  // namespace cukiln::python::pycuda
