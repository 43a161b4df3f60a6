#pragma once

// A GPUArray as a kernel's argument, read without running any Python.

#include "cukiln/argument.hpp"
#include "cukiln/device.hpp"
#include "python.hpp"

namespace cukiln::python::pycuda {

void bind_gpu_arrays(nb::module_& module);

/// False for anything else, and for a GPUArray whose memory or dtype is of an unusual kind.
bool read_gpu_array(PyObject* object, Device device, detail::Argument& argument);

}  // namespace cukiln::python::pycuda
