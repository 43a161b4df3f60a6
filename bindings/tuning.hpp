#pragma once

// `kernel.tune(...)`, for both kinds of kernel.

#include <functional>
#include <span>
#include <string>

#include "cukiln/tuning.hpp"
#include "python.hpp"

namespace cukiln::python {

/// The keywords, as they were given.
struct TuneRequest {
  nb::handle block, grid, over, constants, shared_bytes, stream;
  bool cooperative;
  nb::handle rtol, atol, scratch;
};

/// Calls `search` without the GIL, and gives a TunedLauncher around what `wrap` makes of the best.
nb::object tune(const std::string& kernel, const TuneRequest& request,
                const std::function<TunedLauncher(const TuneOptions&)>& search,
                const std::function<PyObject*(Launcher)>& wrap);

template <class Kernel>
using Tuner = nb::object (*)(nb::pointer_and_handle<Kernel>, const nb::args&, TuneRequest);

template <class Kernel>
void def_tune(nb::handle kernel_class, Tuner<Kernel> tuner) {
  using namespace nb::literals;
  using nb::handle;
  nb::cpp_function_def(
      [tuner](nb::pointer_and_handle<Kernel> self, const nb::args& arguments, handle block,
              handle grid, handle over, handle constants, handle shared_bytes, handle stream,
              bool cooperative, handle rtol, handle atol, handle scratch) {
        return tuner(
            self, arguments,
            {block, grid, over, constants, shared_bytes, stream, cooperative, rtol, atol, scratch});
      },
      nb::scope(kernel_class), nb::name("tune"), nb::is_method(), "arguments"_a, nb::kw_only(),
      "block"_a = nb::none(), "grid"_a = nb::none(), "over"_a = nb::none(),
      "constants"_a = nb::none(), "shared_bytes"_a = 0, "stream"_a = nb::none(),
      "cooperative"_a = false, "rtol"_a = nb::none(), "atol"_a = nb::none(),
      "scratch"_a = nb::tuple(),
      "Times each candidate on these arguments, which end as they began, and gives the quickest "
      "as a TunedLauncher. block, shared_bytes, and either grid or over (a number of threads) each "
      "take a value, a list of values to try, or a function of the candidate that gives one of "
      "those. constants maps macros and template parameters to the values to try.");
}

void bind_tuning(nb::module_& module);

}  // namespace cukiln::python
