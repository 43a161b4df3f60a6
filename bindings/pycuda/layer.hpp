#pragma once

// `cukiln.compat.pycuda._native`: what that package cannot spell in Python, or not quickly enough.

#include <optional>

#include "compat/allocation.hpp"
#include "compat/copies.hpp"
#include "python.hpp"

namespace cukiln::python::pycuda {

void bind_contexts(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_functions(nb::module_& module);

/// The base of DeviceAllocation, of the owners of host arrays, and of their kin.
struct PyMemory {
  compat::Allocation allocation;
  bool release_may_wait = true;
  bool offers_buffer = false;  ///< Only briefly, or `np.intp(memory)` would read it as an array.

  PyMemory(compat::Allocation allocation, bool release_may_wait)
      : allocation(std::move(allocation)), release_may_wait(release_may_wait) {}
  PyMemory(const PyMemory&) = delete;
  ~PyMemory() { release(); }

  void release();
};

/// Null if the object is of another class.
const PyMemory* as_memory(PyObject* object);

/// What `stream=` names: ours, another library's, or for None the current device's default one.
Stream stream_or_default(nb::handle stream);

/// The bytes of an IPC handle, in and out.
driver::IpcHandle to_ipc_handle(nb::handle bytes);
nb::object from_ipc_handle(const driver::IpcHandle& handle);

/// Sets a Python exception of a built-in class, and throws.
[[noreturn]] void raise_builtin(PyObject* type, const std::string& message);

}  // namespace cukiln::python::pycuda
