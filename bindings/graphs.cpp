#include "graphs.hpp"

#include "devices.hpp"
#include "runtime/graph.hpp"
#include "views.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using detail::GraphState;

struct PyGraph {
  std::unique_ptr<GraphState> state;

  explicit PyGraph(Device device) : state(std::make_unique<GraphState>(device)) {}
  PyGraph(PyGraph&&) = default;
  ~PyGraph() { drop_without_gil(state); }
};

}  // namespace

void keep_if_recording(nb::handle object) {
  if (detail::Recording* recording = detail::current_recording()) recording->keep(share(object));
}

void bind_graphs(nb::module_& module) {
  nb::class_<PyGraph>(module, "Graph", nb::is_weak_referenceable(),
                      "Work that `with` records, and that one launch replays.")
      .def_prop_ro("device", [](const PyGraph& self) { return self.state->device; })
      .def("__enter__",
           [](nb::pointer_and_handle<PyGraph> self) {
             without_gil([&] { self.p->state->begin(); });
             return nb::borrow(self.h);
           })
      .def("__exit__",
           [](const PyGraph& self, const nb::args& exception) {
             const bool has_failed = !exception.empty() && !exception[0].is_none();
             without_gil([&] { has_failed ? self.state->abandon() : self.state->end(); });
           })
      .def(
          "launch",
          [](const PyGraph& self, nb::handle stream) {
            const std::optional<Stream> chosen = to_stream(stream);
            without_gil([&] { self.state->launch(chosen); });
          },
          "stream"_a = nb::none(), "Queues the recorded work, on the arrays as they are by then.");
  module.def(
      "graph", [] { return PyGraph(without_gil([] { return device(); })); },
      "A graph for the current device. `with` records into it, and runs nothing.");
}

}  // namespace cukiln::python
