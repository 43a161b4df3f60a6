#pragma once

// What `kernel[grid, block](...)` does for both kinds of kernel, C++ and Python. A `kernel` here is
// anything with a `name()`, which is asked for only after a failure.

#include <span>
#include <string_view>

#include "arrays.hpp"
#include "cukiln/kernel.hpp"
#include "devices.hpp"
#include "graphs.hpp"
#include "stable_abi.hpp"

namespace cukiln::python {

[[noreturn]] void refuse_integer(std::string_view kernel, const char* what, PyObject* value);

inline std::int64_t to_integer(const auto& kernel, const char* what, PyObject* value) {
  const Py_ssize_t number =
      PyLong_CheckExact(value) ? PyLong_AsSsize_t(value) : PyNumber_AsSsize_t(value, nullptr);
  if (number == -1 && PyErr_Occurred() != nullptr) refuse_integer(kernel.name(), what, value);
  return number;
}

Dim3 sequence_to_extents(const auto& kernel, const char* what, nb::handle sequence) {
  const nb::tuple given(sequence);
  if (given.empty() || given.size() > 3) {
    fail<ArgumentError>("{}: {} has 1 to 3 dimensions, but got {}", kernel.name(), what,
                        given.size());
  }
  const auto extent = [&](std::size_t axis) {
    return axis < given.size() ? to_integer(kernel, what, PyTuple_GetItem(given.ptr(), axis)) : 1;
  };
  return {extent(0), extent(1), extent(2)};
}

inline Dim3 to_extents(const auto& kernel, const char* what, PyObject* value) {
  if (!PyLong_CheckExact(value) && (is_tuple(value) || PyList_Check(value))) {
    return sequence_to_extents(kernel, what, value);
  }
  return to_integer(kernel, what, value);
}

inline nb::tuple to_tuple(Dim3 extents) { return nb::make_tuple(extents.x, extents.y, extents.z); }

/// As in CUDA and Numba, 0 stands for no stream in particular.
inline std::optional<Stream> to_launch_stream(nb::handle stream) {
  if (PyLong_CheckExact(stream.ptr()) && PyObject_Not(stream.ptr()) == 1) return std::nullopt;
  return to_stream(stream);
}

[[gnu::always_inline]] inline LaunchConfig to_config(const auto& kernel, PyObject* key) {
  const Py_ssize_t count = is_tuple(key) ? tuple_size(key) : 1;
  if (count < 2 || count > 4) {
    fail<ArgumentError>("write {0}[grid, block] or {0}[grid, block, stream, shared_bytes]",
                        kernel.name());
  }
  LaunchConfig config{to_extents(kernel, "the grid", PyTuple_GetItem(key, 0)),
                      to_extents(kernel, "the block", PyTuple_GetItem(key, 1))};
  if (count > 2) config.stream = to_launch_stream(PyTuple_GetItem(key, 2));
  if (count > 3) config.shared_bytes = to_integer(kernel, "shared_bytes", PyTuple_GetItem(key, 3));
  return config;
}

/// `Kernel::over`, which gives up the GIL if it has to load the kernel.
Launcher launcher_over(const Kernel& kernel, Dim3 threads, std::optional<Stream> stream,
                       std::int64_t shared_bytes);

/// A launcher that is written inline is dropped at once, so its kernel keeps one to use again. That
/// spares an allocation, and two atomic counts that stall behind the driver's writes to the device.
template <class PyLauncher, class Make>
inline PyObject* spare_or_new_launcher(nb::object& spare, LaunchConfig&& config, Make make) {
  if (config.stream) return make(std::move(config));
  if (spare && Py_REFCNT(spare.ptr()) == 1) {
    PyLauncher::of(spare.ptr()).config() = std::move(config);
  } else {
    spare = nb::steal(make(std::move(config)));
  }
  return spare.inc_ref().ptr();
}

/// Launches with the GIL held, which is cheaper than releasing it, unless that would mean waiting.
template <class Quick, class Patient>
[[gnu::always_inline]] inline void launch_from_python(std::span<PyObject* const> given,
                                                      Quick launch_without_waiting,
                                                      Patient launch) {
  if (launch_without_waiting()) return;
  without_gil(launch);
  for (PyObject* object : given) {
    if (find_array(object) == nullptr) keep_if_recording(object);
  }
}

}  // namespace cukiln::python
