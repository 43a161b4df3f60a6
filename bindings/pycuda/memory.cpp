#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "compat/contexts.hpp"
#include "compat/pool.hpp"
#include "numpy.hpp"
#include "pycuda/layer.hpp"
#include "runtime/stream_state.hpp"

namespace cukiln::python::pycuda {
namespace {

using namespace nb::literals;
using compat::Address;
using compat::Allocation;
using compat::current_device;
using compat::Extent;
using compat::Failure;
using compat::Routine;
using compat::Status;
using compat::Table;

PyTypeObject* memory_type = nullptr;

/// The memory of a C- or Fortran-contiguous buffer, for as long as this lives.
class HostBytes {
 public:
  HostBytes(nb::handle object, bool is_written) {
    const int flags = PyBUF_ANY_CONTIGUOUS | (is_written ? PyBUF_WRITABLE : 0);
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;
  ~HostBytes() { PyBuffer_Release(&view_); }

  std::span<std::byte> span() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

Extent to_extent(nb::handle pointer, const char* routine) {
  if (const PyMemory* memory = as_memory(pointer.ptr())) {
    const Allocation& allocation = memory->allocation;
    if (!allocation.is_released()) return {allocation.address, allocation.bytes};
    throw Failure(routine, Status::invalid_value, "the allocation has been freed");
  }
  if (is_ndarray(pointer) || PyIndex_Check(pointer.ptr()) == 0) {
    fail<ArgumentError>("{}: expected an allocation or a device address, got {}.{}", routine,
                        class_of(pointer),
                        nb::hasattr(pointer, "gpudata") ? " Pass its .gpudata."
                        : is_ndarray(pointer)           ? " The destination comes first."
                                                        : "");
  }
  const nb::object number = nb::steal(PyNumber_Index(pointer.ptr()));
  const Address address = number ? PyLong_AsUnsignedLongLong(number.ptr()) : 0;
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return {address};
}

/// An instance of `type`, one of the classes that Python derives from Memory.
nb::object wrap(nb::handle type, Allocation allocation, bool release_may_wait = true) {
  if (!PyType_Check(type.ptr()) ||
      PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type.ptr()), memory_type) == 0) {
    throw ArgumentError("expected a class of memory");
  }
  const nb::object self = nb::inst_alloc(type);
  new (nb::inst_ptr<PyMemory>(self)) PyMemory(std::move(allocation), release_may_wait);
  nb::inst_mark_ready(self);
  return self;
}

/// Binds a way to allocate on the current device, as a function that first takes a class.
template <class... Values>
void def_allocator(nb::module_& module, const char* name, Allocation (*make)(Device, Values...)) {
  module.def(name, [make](nb::handle type, Values... values) {
    return wrap(type, without_gil([&] { return make(current_device(), values...); }));
  });
}

int offer_buffer(PyObject* object, Py_buffer* view, int flags) {
  const PyMemory* self = as_memory(object);
  if (self == nullptr || !self->offers_buffer) {
    PyErr_SetString(PyExc_TypeError, "a bytes-like object is required, not an allocation");
    return -1;
  }
  return PyBuffer_FillInfo(view, object, reinterpret_cast<void*>(self->allocation.address),
                           static_cast<Py_ssize_t>(self->allocation.bytes), 0, flags);
}

nb::object make_array(nb::pointer_and_handle<PyMemory> self, nb::handle shape, nb::handle dtype,
                      nb::handle order) {
  const std::unique_ptr<bool, void (*)(bool*)> offer(&(self.p->offers_buffer = true),
                                                     [](bool* offers) { *offers = false; });
  return call_numpy("ndarray", shape, dtype, self.h, "order"_a = order);
}

void free_once(PyMemory& self, const char* routine) {
  if (self.allocation.is_released()) {
    throw Failure(routine, Status::invalid_handle, "it has already been released");
  }
  self.release();
}

void bind_allocations(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(offer_buffer)}, {}};
  const auto address = [](const PyMemory& self) { return self.allocation.address; };
  const nb::object type =
      nb::class_<PyMemory>(module, "Memory", nb::type_slots(slots))
          .def("__int__", address)
          .def("__index__", address)
          .def_prop_ro("_nbytes", [](const PyMemory& self) { return self.allocation.bytes; })
          .def_prop_ro("_device", [](const PyMemory& self) { return self.allocation.device; })
          .def_prop_ro("_is_released",
                       [](const PyMemory& self) { return self.allocation.is_released(); })
          .def("_release", &free_once)
          .def("_make_array", &make_array);
  memory_type = reinterpret_cast<PyTypeObject*>(type.ptr());

  def_allocator(module, "allocate", Allocation::on_device);
  def_allocator(module, "allocate_pitched", Allocation::pitched);
  def_allocator(module, "allocate_managed", Allocation::managed);
  def_allocator(module, "allocate_pinned", Allocation::pinned);
  def_allocator(module, "register", Allocation::registered);
  module.def("borrow", [](nb::handle type, Address at, std::size_t bytes) {
    return wrap(type, {current_device(), at, bytes, [] {}}, false);
  });
  module.def("open_ipc", [](nb::handle type, nb::handle bytes, unsigned flags) {
    return wrap(type, Allocation::imported(current_device(), to_ipc_handle(bytes), flags));
  });
  module.def("create_array", [](nb::handle type, std::array<std::size_t, 3> extents, int format,
                                unsigned channels, unsigned flags) {
    return wrap(type, Allocation::cuda_array(current_device(), {extents[0], extents[1], extents[2],
                                                                format, channels, flags}));
  });
}

void bind_pool(nb::module_& module) {
  using compat::Pool;
  struct PyPool {
    std::shared_ptr<Pool> pool;
  };
  nb::class_<PyPool>(module, "Pool")
      .def(
          "__init__",
          [](PyPool* self, std::optional<unsigned> pinned_flags) {
            new (self) PyPool{std::make_shared<Pool>(pinned_flags)};
          },
          nb::arg().none())
      .def("_allocate",
           [](const PyPool& self, nb::handle type, std::size_t bytes) {
             const Device device = current_device();
             auto held = self.pool->reuse(device, bytes);
             if (held) return wrap(type, std::move(*held), false);
             return wrap(type, without_gil([&] { return self.pool->allocate(device, bytes); }),
                         false);
           })
      .def("_usage",
           [](const PyPool& self) {
             const auto [held, active, managed_bytes, active_bytes] = self.pool->usage();
             return std::tuple(held, active, managed_bytes, active_bytes);
           })
      .def(
          "free_held", [](const PyPool& self) { self.pool->free_held(); }, ReleasesGil())
      .def(
          "stop_holding", [](const PyPool& self) { self.pool->stop_holding(); }, ReleasesGil())
      .def_static("bin_number", &Pool::bin_of)
      .def_static("alloc_size", &Pool::size_of);
}

void bind_queries(nb::module_& module) {
  module.def("memory_info", [] {
    std::pair<std::size_t, std::size_t> free_and_total;
    Routine(current_device(), "cuMemGetInfo")(&Table::memory_info, &free_and_total.first,
                                              &free_and_total.second);
    return free_and_total;
  });
  module.def("address_range", [](nb::handle pointer) {
    constexpr const char* routine = "cuMemGetAddressRange";
    std::pair<Address, std::size_t> range;
    Routine(current_device(), routine)(&Table::address_range, &range.first, &range.second,
                                       to_extent(pointer, routine).address);
    return range;
  });
  module.def("export_ipc", [](nb::handle pointer) {
    constexpr const char* routine = "cuIpcGetMemHandle";
    driver::IpcHandle handle{};
    Routine(current_device(), routine)(&Table::ipc_export_memory, &handle,
                                       to_extent(pointer, routine).address);
    return from_ipc_handle(handle);
  });
  module.def("is_host_visible", [](nb::handle pointer) {
    return PyIndex_Check(pointer.ptr()) != 0 && !is_ndarray(pointer) &&
           compat::is_host_visible(current_device(), nb::cast<Address>(pointer));
  });
  module.def("host_device_address", [](const PyMemory& memory) {
    Address address = 0;
    Routine(memory.allocation.device, "cuMemHostGetDevicePointer")(
        &Table::host_device_address, &address, reinterpret_cast<void*>(memory.allocation.address),
        0U);
    return address;
  });
  module.def("host_flags", [](const PyMemory& memory) {
    unsigned flags = 0;
    Routine(memory.allocation.device, "cuMemHostGetFlags")(
        &Table::host_flags, &flags, reinterpret_cast<void*>(memory.allocation.address));
    return flags;
  });
  module.def(
      "attach",
      [](const PyMemory& memory, unsigned flags, nb::handle given) {
        const Stream stream = stream_or_default(given);
        Routine(stream.device(), "cuStreamAttachMemAsync")(
            &Table::attach_managed, stream.state()->handle, memory.allocation.address, 0U, flags);
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("locate_buffer", [](nb::handle buffer, bool is_written) {
    const HostBytes host(buffer, is_written);
    return std::pair(reinterpret_cast<Address>(host.span().data()), host.span().size());
  });
  module.def("view_memory", [](Address at, Py_ssize_t bytes) {
    return nb::steal(PyMemoryView_FromMemory(reinterpret_cast<char*>(at), bytes, PyBUF_WRITE));
  });
}

// Each of these takes the routine's name, the stream and whether to wait, then its operands.

void upload(const char* routine, nb::handle stream, bool wait, nb::handle to, nb::handle from) {
  const compat::Transfer how{routine, stream_or_default(stream), Wait{wait}};
  const Extent target = to_extent(to, routine);
  const HostBytes source(from, false);
  without_gil([&] { compat::upload(how, target, source.span()); });
}

void download(const char* routine, nb::handle stream, bool wait, nb::handle to, nb::handle from) {
  const compat::Transfer how{routine, stream_or_default(stream), Wait{wait}};
  const Extent source = to_extent(from, routine);
  const HostBytes target(to, true);
  without_gil([&] { compat::download(how, target.span(), source); });
}

void copy(const char* routine, nb::handle stream, bool wait, nb::handle to, nb::handle from,
          std::size_t bytes) {
  const compat::Transfer how{routine, stream_or_default(stream), Wait{wait}};
  const Extent target = to_extent(to, routine);
  const Extent source = to_extent(from, routine);
  without_gil([&] { compat::copy(how, target, source, bytes); });
}

void fill(const char* routine, nb::handle stream, bool wait, nb::handle to, unsigned value,
          unsigned element_bytes, std::size_t width, std::optional<std::size_t> pitch,
          std::size_t rows) {
  const compat::Transfer how{routine, stream_or_default(stream), Wait{wait}};
  const Extent target = to_extent(to, routine);
  without_gil([&] { compat::fill(how, target, {value, element_bytes, width, pitch, rows}); });
}

/// Its memory type and address, then x in bytes, y, z, level, pitch and height.
using BoxEnd = std::array<std::uint64_t, 8>;

driver::BoxCopy::End to_box_end(const BoxEnd& fields) {
  const auto [type, address, x_bytes, y, z, level, pitch, height] = fields;
  driver::BoxCopy::End end{x_bytes, y, z, level, static_cast<driver::MemoryType>(type)};
  end.pitch = pitch;
  end.height = height;
  switch (end.type) {
    case driver::MemoryType::host: end.host = reinterpret_cast<void*>(address); break;
    case driver::MemoryType::array: end.array = reinterpret_cast<driver::CudaArray>(address); break;
    default: end.device = address;
  }
  return end;
}

void copy_box(const char* routine, nb::handle stream, bool wait, const BoxEnd& to,
              const BoxEnd& from, std::array<std::size_t, 3> extents) {
  const compat::Transfer how{routine, stream_or_default(stream), Wait{wait}};
  without_gil([&] {
    compat::copy(how, {to_box_end(from), to_box_end(to), extents[0], extents[1], extents[2]});
  });
}

template <class... Operands>
void def_transfer(nb::module_& module, const char* name,
                  void (*function)(const char*, nb::handle, bool, Operands...)) {
  const auto operand = [](auto*) { return nb::arg().none(); };
  module.def(name, function, nb::arg(), nb::arg().none(), nb::arg(),
             operand(static_cast<std::decay_t<Operands>*>(nullptr))...);
}

}  // namespace

void PyMemory::release() {
  if (allocation.is_released()) return;
  const Allocation::Release give_back = allocation.take_release();
  release_may_wait ? without_gil(give_back) : give_back();
}

const PyMemory* as_memory(PyObject* object) {
  const bool is_memory = PyObject_TypeCheck(object, memory_type) != 0 && nb::inst_ready(object);
  return is_memory ? nb::inst_ptr<PyMemory>(object) : nullptr;
}

void bind_memory(nb::module_& module) {
  bind_allocations(module);
  bind_pool(module);
  bind_queries(module);
  def_transfer(module, "upload", upload);
  def_transfer(module, "download", download);
  def_transfer(module, "copy", copy);
  def_transfer(module, "fill", fill);
  def_transfer(module, "copy_box", copy_box);
}

}  // namespace cukiln::python::pycuda
