#pragma once

#include <vector>

#include "kernels.hpp"
#include "python_kernels/call.hpp"
#include "python_kernels/guard.hpp"
#include "tuning.hpp"

namespace cukiln::python {

/// What a launcher knows before the kernel is chosen.
struct Settings {
  LaunchConfig config;
  bool counts_threads = false;  ///< The grid is in threads, and the kernel decides the block.
};

/// A Python kernel compiled for one list of kinds. It never changes.
class Specialisation {
 public:
  Specialisation(nb::pointer_and_handle<PyKernel> kernel, std::vector<std::string> names,
                 const nb::iterable& numbers, const nb::iterable& guards, bool cooperative,
                 nb::object around);

  /// Whether all that it was compiled from is unchanged. It may run Python code.
  bool is_current() const;

  /// What has to be called with each launch in place of making it, or None.
  nb::handle around() const { return around_; }

  /// `call` was read from `given`, and has the kinds that this was compiled for.
  void launch(std::string_view name, const Settings& settings, Call& call,
              std::span<PyObject* const> given) const;

  /// `wrap` makes the Python launcher for the best shape.
  nb::object tune(const std::string& name, Call& call, TuneRequest request,
                  const std::function<PyObject*(Launcher)>& wrap) const;

  static void bind(nb::module_& module);

 private:
  static int traverse(PyObject* self, visitproc visit, void* arg);

  /// Throws in the Python kernel's own terms, if one argument is at fault.
  void blame_an_argument(std::string_view name, const std::optional<Stream>& stream,
                         Call& call) const;
  LaunchConfig complete(const Settings& settings) const;
  void store_struct_numbers(std::string_view name, Call& call) const;

  nb::object owner_;
  const Kernel& kernel_;
  std::vector<std::string> names_;
  std::vector<DType> numbers_;  ///< Empty unless one of them is a struct in C++.
  nb::tuple guard_descriptions_;
  std::vector<Guard> guards_;
  bool is_cooperative_;
  nb::object around_;
};

}  // namespace cukiln::python
