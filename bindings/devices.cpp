#include "devices.hpp"

#include <nanobind/operators.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "compat/contexts.hpp"
#include "runtime/embedding.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;

std::optional<std::uintptr_t> foreign_handle(nb::handle stream) {
  if (nb::hasattr(stream, "cuda_stream"))
    return nb::cast<std::uintptr_t>(stream.attr("cuda_stream"));
  if (nb::hasattr(stream, "__cuda_stream__")) {
    return nb::cast<std::uintptr_t>(stream.attr("__cuda_stream__")()[1]);
  }
  return std::nullopt;
}

/// The stream protocol does not name the device, but torch's and CuPy's streams do.
Device foreign_device(nb::handle stream) {
  const nb::object owner = nb::getattr(stream, "device", nb::none());
  const nb::object index =
      nb::getattr(owner, "index", nb::getattr(stream, "device_id", nb::none()));
  int ordinal = -1;
  if (nb::try_cast(index, ordinal) && ordinal >= 0) return device(detail::place_name(ordinal));
  const Device current = device();
  return current.is_gpu() ? current : device("gpu");
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device",
                     "A GPU, or a CPU device. `with` makes it current for this thread.")
      .def_prop_ro("id", &Device::id, R"("cpu", "cpu:N" or "gpu:N".)")
      .def_prop_ro("name", &Device::name, "The product's name.")
      .def_prop_ro("is_gpu", &Device::is_gpu)
      .def_prop_ro("compute_capability", &Device::compute_capability)
      .def_prop_ro("total_memory", &Device::total_memory, "In bytes.")
      .def_prop_ro(
          "free_memory",
          [](Device self) { return without_gil([&] { return self.free_memory(); }); }, "In bytes.")
      .def("synchronize", &Device::synchronize, ReleasesGil(), "Waits for all work on the device.")
      .def("_attribute", &compat::device_attribute)
      .def("__enter__",
           [](Device self) {
             detail::enter(self);
             return self;
           })
      .def("__exit__", [](Device self, const nb::args&) { detail::leave(&self.state()); })
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__", [](Device self) { return std::hash<void*>()(&self.state()); })
      .def("__repr__",
           [](Device self) { return format("<Device {}: {}>", self.id(), self.name()); });

  module.def("gpus", &gpus, ReleasesGil(), "The usable GPUs. Empty if there are none.");
  module.def(
      "device",
      [](nb::handle id) {
        return id.is_none() ? without_gil([] { return device(); }) : as_device(id);
      },
      "id"_a = nb::none(),
      R"(The device called "gpu", "cpu", "gpu:N" or "cpu:N", or with no name, the current one.)");
  module.def("synchronize", &synchronize, ReleasesGil(),
             "Waits for all work on the current device.");
}

void bind_stream(nb::module_& module) {
  nb::class_<Stream>(module, "Stream",
                     "A queue of work that runs in order. `with` makes it, and its device, current "
                     "for this thread.")
      .def(
          "__init__", [](Stream* self) { without_gil([&] { new (self) Stream(); }); },
          "A new stream on the current device.")
      // So that a subclass can stand for a stream that exists.
      .def(nb::init<const Stream&>(), nb::kw_only(), "_sharing"_a)
      .def_static(
          "borrow",
          [](nb::handle stream) {
            std::uintptr_t handle = 0;
            if (nb::try_cast(stream, handle, false)) return Stream::borrow(handle);
            return to_stream(stream).value();
          },
          "stream"_a, "Another library's stream, or a raw handle. Its owner must keep it alive.")
      .def_prop_ro("device", &Stream::device)
      .def_prop_ro("handle", &Stream::handle, "The CUstream, as an integer.")
      .def("is_done", &Stream::is_done)
      .def("synchronize", &Stream::synchronize, ReleasesGil(), "Waits for the work queued so far.")
      .def("wait", &Stream::wait, "event"_a, "Holds back later work until the event has happened.")
      .def("__cuda_stream__",
           [](const Stream& self) {
             if (!self.device().is_gpu()) throw ArgumentError("a CPU stream is not a CUDA stream");
             return std::pair(0, self.handle());
           })
      .def("__enter__",
           [](nb::pointer_and_handle<Stream> self) {
             detail::enter(*self.p);
             return nb::borrow(self.h);
           })
      .def("__exit__",
           [](const Stream& self, const nb::args&) { detail::leave(self.state().get()); })
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__", [](const Stream& self) { return std::hash<void*>()(self.state().get()); })
      .def("__repr__", [](const Stream& self) {
        return format("<Stream {:#x} on {}>", self.handle(), self.device().id());
      });

  module.def("current_stream", &current_stream, ReleasesGil(), "This thread's current stream.");
}

void bind_event(nb::class_<Event>& event) {
  event
      .def(
          "__init__", [](Event* self) { without_gil([&] { new (self) Event(); }); },
          "A new event on the current device.")
      .def(
          "record",
          [](nb::pointer_and_handle<Event> self, nb::handle stream) {
            const std::optional<Stream> chosen = to_stream(stream);
            self.p->record(chosen ? *chosen : current_stream());
            return nb::borrow(self.h);
          },
          "stream"_a = nb::none(),
          "Makes the event happen when the work now queued on the stream is done. Returns it.")
      .def("is_done", &Event::is_done)
      .def("synchronize", &Event::synchronize, ReleasesGil(), "Waits for the event.")
      .def("milliseconds_since", &Event::milliseconds_since, "start"_a, ReleasesGil(),
           "Waits for both events and gives the time between them.");
}

}  // namespace

Device as_device(nb::handle object) {
  if (nb::isinstance<Device>(object)) return nb::cast<Device>(object);
  if (!nb::isinstance<nb::str>(object)) {
    fail<ArgumentError>(R"(expected a cukiln.Device, or a name such as "gpu:1", got {})",
                        class_of(object));
  }
  const auto id = nb::cast<std::string>(object);
  return without_gil([&] { return device(id); });
}

std::optional<Stream> to_stream(nb::handle object) {
  if (object.is_none()) return std::nullopt;
  if (nb::isinstance<Stream>(object)) return nb::cast<Stream>(object);
  return taking_gil([&] {
    if (const auto handle = foreign_handle(object)) {
      return Stream::borrow(*handle, foreign_device(object));
    }
    fail<ArgumentError>("expected a stream or None, got {}.{}", class_of(object),
                        PyLong_Check(object.ptr())
                            ? " The order is [grid, block, stream, shared_bytes]; a raw handle "
                              "goes through Stream.borrow."
                            : "");
  });
}

void bind_devices(nb::module_& module) {
  bind_device(module);
  nb::class_<Event> event(module, "Event", "A point in a stream's work.");
  bind_stream(module);
  bind_event(event);
}

}  // namespace cukiln::python
