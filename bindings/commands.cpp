#include "commands.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bytes.hpp"
#include "runtime/cache_upkeep.hpp"
#include "runtime/copy_meter.hpp"
#include "runtime/device_properties.hpp"

namespace cukiln::python {
namespace {

using detail::CopyMeter;

/// None for an empty message. A path in one need not be UTF-8.
nb::object failure_text(const std::string& message) {
  if (message.empty()) return nb::none();
  return to_bytes(message).attr("decode")("utf-8", "replace");
}

nb::dict cache_info() {
  const detail::CacheInfo cache = without_gil(detail::cache_info);
  nb::dict info;
  info["folder"] = cache.folder ? nb::object(nb::str(nb::cast(*cache.folder))) : nb::none();
  info["entries"] = cache.contents.entries;
  info["bytes"] = cache.contents.bytes;
  info["capacity_bytes"] = cache.capacity;
  info["writable"] = cache.is_writable;
  info["problem"] = failure_text(cache.contents.failure);
  return info;
}

nb::object clear_cache() {
  const auto removed = without_gil(detail::clear_cache);
  return nb::make_tuple(removed.entries, removed.bytes, failure_text(removed.failure));
}

nb::dict device_properties(Device device) {
  nb::dict properties;
  for (const auto& [name, value] : without_gil([&] { return detail::properties_of(device); })) {
    properties[name] = value;
  }
  return properties;
}

CopyMeter::Host host_called(const std::string& name) {
  if (name == "pageable") return CopyMeter::Host::pageable;
  if (name == "pinned") return CopyMeter::Host::pinned;
  if (name == "pipeline") return CopyMeter::Host::pipeline;
  fail<ArgumentError>("there is no kind of host memory called {:?}", name);
}

template <class Measure>
nb::object measured(Measure measure) {
  const CopyMeter::Result result = without_gil(measure);
  return nb::make_tuple(result.seconds, result.wrong_bytes);
}

}  // namespace

void bind_commands(nb::module_& module) {
  module.def("_cache_info", &cache_info);
  module.def("_clear_cache", &clear_cache);
  module.def("_device_properties", &device_properties);

  nb::class_<CopyMeter>(module, "_CopyMeter")
      .def(nb::init<Device, std::size_t>())
      .def("upload",
           [](CopyMeter& self, std::size_t bytes, const std::string& host) {
             return measured([&] { return self.upload(bytes, host_called(host)); });
           })
      .def("download",
           [](CopyMeter& self, std::size_t bytes, const std::string& host) {
             return measured([&] { return self.download(bytes, host_called(host)); });
           })
      .def("copy_on_device", [](CopyMeter& self, std::size_t bytes) {
        return measured([&] { return self.copy_on_device(bytes); });
      });
}

}  // namespace cukiln::python
