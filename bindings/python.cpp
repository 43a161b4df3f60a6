#include "python.hpp"

#include <chrono>
#include <thread>

#include "commands.hpp"
#include "graphs.hpp"
#include "ops/ops.hpp"
#include "pickles.hpp"
#include "runtime/embedding.hpp"
#include "signals.hpp"
#include "tensorrt.hpp"
#include "toolkits.hpp"

namespace cukiln::python {

std::string class_of(nb::handle object) { return nb::inst_name(object).c_str(); }

void sleep_until_exit() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

}  // namespace cukiln::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace cukiln;
  using namespace cukiln::python;

  // Objects that are alive at exit are no mistake.
  nb::set_leak_warnings(false);

  // Classes take their `__module__` from here, and users know them by the package's name.
  const nb::object own_name = module.attr("__name__");
  module.attr("__name__") = "cukiln";
  bind_errors(module);
  bind_devices(module);
  bind_graphs(module);
  bind_arrays(module);
  bind_arguments(module);
  bind_kernels(module);
  bind_modules(module);
  bind_ops(module);
  bind_tensorrt(module);
  bind_python_kernels(module);
  bind_source_modules(module);
  bind_toolkits(module);
  bind_commands(module);
  bind_pickles(module);
  module.attr("__name__") = own_name;
  // Bound when that layer is imported, so that nobody else waits for it.
  module.def("_bind_pycuda", &bind_pycuda);
  module.attr("__version__") = CUKILN_VERSION;

  handle_signals_in_waits();

  const auto at_exit = [] {
    detail::stop_other_threads_compiling();
    detail::prepare_for_exit();
  };
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(at_exit, ReleasesGil()));
}
