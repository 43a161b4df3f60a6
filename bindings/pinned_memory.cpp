#include "pinned_memory.hpp"

#include <nanobind/ndarray.h>

#include "compat/allocation.hpp"
#include "driver/api.hpp"
#include "numpy.hpp"
#include "runtime/embedding.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;

nb::object pinned_empty(nb::handle extents, nb::handle spelling) {
  const nb::object dtype = as_numpy_dtype(spelling);
  const Shape shape = to_shape(extents);
  const std::size_t bytes = detail::byte_count(shape, to_dtype(dtype));
  using Memory = std::shared_ptr<std::byte>;
  auto* memory = new Memory(without_gil([&] { return device().allocate_pinned(bytes); }));
  const nb::capsule owner(
      memory, [](void* held) noexcept { without_gil([&] { delete static_cast<Memory*>(held); }); });
  const nb::object raw = nb::ndarray<nb::numpy, std::uint8_t>(memory->get(), {bytes}, owner).cast();
  return call_numpy("ndarray", to_tuple(shape), dtype, raw);
}

}  // namespace

void bind_pinned_memory(nb::module_& module) {
  module.def("pinned_empty", &pinned_empty, "shape"_a, "dtype"_a = nb::none(),
             "A NumPy array of garbage in page-locked memory.");

  using compat::Allocation;
  nb::class_<Allocation>(module, "_Pin", "Host memory that is page-locked until its release.")
      .def(
          "__init__",
          [](Allocation* self, std::uint64_t address, std::size_t bytes) {
            without_gil([&] {
              new (self) Allocation(
                  Allocation::registered(device(), address, bytes, driver::host_alloc_portable));
            });
          },
          "address"_a, "bytes"_a)
      .def("release", [](Allocation& self) { without_gil(self.take_release()); });
}

}  // namespace cukiln::python
