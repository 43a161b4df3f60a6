#pragma once

#include "cukiln/module.hpp"
#include "python.hpp"

namespace cukiln::python {

struct PyModule {
  Module module;

  explicit PyModule(Module module) : module(std::move(module)) {}
  PyModule(const PyModule&) = delete;
  ~PyModule() { drop_without_gil(module); }  // Unloading waits for the device.
};

}  // namespace cukiln::python
