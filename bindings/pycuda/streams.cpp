#include <cstring>

#include "compat/contexts.hpp"
#include "compat/event.hpp"
#include "devices.hpp"
#include "pycuda/layer.hpp"
#include "runtime/stream_state.hpp"

namespace cukiln::python::pycuda {
namespace {

using namespace nb::literals;
using compat::Event;
using compat::Routine;
using compat::Table;

/// A cukiln.Stream, so that either API takes it.
struct PyStream : Stream {};

nb::object record(nb::pointer_and_handle<Event> self, nb::handle stream) {
  self.p->record(stream.is_none() ? compat::default_stream(self.p->device())
                                  : stream_or_default(stream));
  return nb::borrow(self.h);
}

nb::object wait_until(nb::pointer_and_handle<Event> self) {
  without_gil([&] { self.p->synchronize(); });
  return nb::borrow(self.h);
}

}  // namespace

Stream stream_or_default(nb::handle stream) {
  if (stream.is_none()) return compat::default_stream(compat::current_device());
  if (PyLong_Check(stream.ptr()))
    throw ArgumentError(
        "expected a stream or None, got int. Pass the Stream itself, and not its handle.");
  return to_stream(stream).value();
}

driver::IpcHandle to_ipc_handle(nb::handle bytes) {
  driver::IpcHandle handle{};
  const auto given = PyObject_CheckBuffer(bytes.ptr()) != 0 ? nb::bytes(bytes) : nb::bytes("");
  if (given.size() != sizeof handle) {
    throw compat::Failure("ipc_mem_handle", compat::Status::invalid_value,
                          format("a handle is {} bytes", sizeof handle));
  }
  std::memcpy(&handle, given.c_str(), sizeof handle);
  return handle;
}

nb::object from_ipc_handle(const driver::IpcHandle& handle) {
  return nb::bytearray(handle.bytes, sizeof handle);
}

void bind_streams(nb::module_& module) {
  nb::class_<PyStream, Stream>(module, "Stream", nb::dynamic_attr(), nb::is_weak_referenceable(),
                               "A queue of work on the current device.")
      .def(
          "__init__",
          [](PyStream* self, unsigned flags) {
            new (self) PyStream{compat::make_stream(compat::current_device(), flags)};
          },
          "flags"_a = 0, ReleasesGil())
      .def(
          "synchronize", [](const PyStream& self) { compat::synchronize(self); }, ReleasesGil())
      .def("is_done",
           [](const PyStream& self) {
             return Routine(self.device(), "cuStreamQuery")
                 .is_ready(&Table::stream_query, self.state()->handle);
           })
      .def(
          "wait_for_event", [](const PyStream& self, const Event& event) { event.hold_back(self); },
          "event"_a);

  nb::class_<Event>(module, "Event", nb::dynamic_attr(), nb::is_weak_referenceable(),
                    "A point in a stream's work. Times are in milliseconds.")
      .def(
          "__init__",
          [](Event* self, unsigned flags) { new (self) Event(compat::current_device(), flags); },
          "flags"_a = 0)
      .def("record", &record, "stream"_a = nb::none())
      .def("synchronize", &wait_until)
      .def("query", &Event::is_done)
      .def("time_till", &Event::milliseconds_until)
      .def("time_since",
           [](const Event& self, const Event& start) { return start.milliseconds_until(self); })
      .def("ipc_handle", [](const Event& self) { return from_ipc_handle(self.ipc_handle()); })
      .def_static("from_ipc_handle", [](nb::handle bytes) {
        return Event(compat::current_device(), to_ipc_handle(bytes));
      });
}

}  // namespace cukiln::python::pycuda
