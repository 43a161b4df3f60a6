// `kernel[grid, block](...)`. Both steps are raw type slots: overload dispatch and an argument
// tuple would cost more than all of the checks.

#include <nanobind/stl/string.h>

#include "arguments.hpp"
#include "callable_type.hpp"
#include "kernels.hpp"
#include "launching.hpp"
#include "pickles.hpp"
#include "tuning.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;

struct PyLauncher {
  PyObject header;
  vectorcallfunc call;
  PyObject* module;  ///< Held so that a launcher is never what unloads a module.
  alignas(Launcher) std::byte storage[sizeof(Launcher)];

  static PyLauncher& of(PyObject* object) { return *reinterpret_cast<PyLauncher*>(object); }
  Launcher& launcher() { return *std::launder(reinterpret_cast<Launcher*>(storage)); }
  LaunchConfig& config() { return launcher().config(); }
};

PyTypeObject* launcher_type = nullptr;

PyKernel& kernel_of(nb::handle self) {
  if (!nb::inst_ready(self)) throw ArgumentError("kernels come from a module");
  return *nb::inst_ptr<PyKernel>(self);
}

PyObject* call_launcher(PyObject* self, PyObject* const* objects, std::size_t count,
                        PyObject* keywords) {
  return guarded([&] {
    const Launcher& launcher = PyLauncher::of(self).launcher();
    if (keywords != nullptr && PyTuple_Size(keywords) != 0) {
      fail<ArgumentError>("{} takes its arguments by position", launcher.kernel().signature());
    }
    const std::span given(objects, static_cast<std::size_t>(PyVectorcall_NARGS(count)));
    const Arguments arguments(given);
    launch_from_python(
        given, [&] { return launcher.launch_without_waiting(arguments.span()); },
        [&] { launcher.launch(arguments.span()); });
    Py_RETURN_NONE;
  });
}

PyObject* new_launcher(const PyKernel& kernel, Launcher&& launcher) {
  PyLauncher* self = PyObject_New(PyLauncher, launcher_type);
  if (self == nullptr) throw nb::python_error();
  self->call = call_launcher;
  self->module = kernel.module.inc_ref().ptr();
  new (self->storage) Launcher(std::move(launcher));
  return &self->header;
}

void delete_launcher(PyObject* object) {
  PyLauncher& self = PyLauncher::of(object);
  self.launcher().~Launcher();
  Py_DECREF(self.module);
  PyObject_Free(object);
  Py_DECREF(launcher_type);
}

PyObject* grid_or_block(PyObject* self, void* is_block) {
  const LaunchConfig& config = PyLauncher::of(self).launcher().config();
  const Dim3 extents = is_block != nullptr ? config.block : config.grid;
  return guarded([&] { return to_tuple(extents).release().ptr(); });
}

PyObject* describe_launcher(PyObject* self) {
  return PyUnicode_FromFormat("<Launcher of %s>",
                              PyLauncher::of(self).launcher().kernel().name().c_str());
}

PyObject* reduce(PyObject* object, PyObject* /*nothing*/) {
  return guarded([&] {
    PyLauncher& self = PyLauncher::of(object);
    const nb::object kernel = nb::cast(PyKernel{nb::borrow(self.module), self.launcher().kernel()});
    const char* const mode = self.config().cooperative ? "cooperative" : "plain";
    return reduce_launcher(kernel, self.config(), mode).release().ptr();
  });
}

PyObject* configure(PyObject* self, PyObject* key) {
  return guarded([&] {
    PyKernel& owner = kernel_of(self);
    return spare_or_new_launcher<PyLauncher>(
        owner.spare, to_config(owner.kernel, key), [&](LaunchConfig&& config) {
          return new_launcher(owner, owner.kernel[std::move(config)]);
        });
  });
}

/// What `kernel.cooperative` gives.
struct Cooperative {
  nb::object kernel;
};

nb::object configure_cooperative(const Cooperative& self, nb::handle key) {
  const PyKernel& owner = kernel_of(self.kernel);
  return nb::steal(
      new_launcher(owner, owner.kernel.cooperative(to_config(owner.kernel, key.ptr()))));
}

std::int64_t max_cooperative_blocks(const PyKernel& self, nb::handle block,
                                    nb::handle shared_bytes) {
  const Dim3 extents = to_extents(self.kernel, "the block", block.ptr());
  const std::int64_t shared = to_integer(self.kernel, "shared_bytes", shared_bytes.ptr());
  return without_gil([&] { return self.kernel.max_cooperative_blocks(extents, shared); });
}

nb::object over(const PyKernel& self, nb::handle threads, nb::handle stream,
                nb::handle shared_bytes) {
  const Kernel& kernel = self.kernel;
  const Dim3 extents = to_extents(kernel, "over", threads.ptr());
  std::optional<Stream> chosen = to_launch_stream(stream);
  const std::int64_t shared = to_integer(kernel, "shared_bytes", shared_bytes.ptr());
  return nb::steal(new_launcher(self, launcher_over(kernel, extents, std::move(chosen), shared)));
}

nb::object tune_kernel(nb::pointer_and_handle<PyKernel> self, const nb::args& given,
                       TuneRequest request) {
  const Kernel& kernel = self.p->kernel;
  const Arguments arguments(TupleItems(given).span());
  return tune(
      kernel.name(), request,
      [&](const TuneOptions& options) { return detail::tune(kernel, options, arguments.span()); },
      [&](Launcher best) { return new_launcher(*self.p, std::move(best)); });
}

void bind_launcher(nb::module_& module) {
  static PyGetSetDef properties[] = {
      {"grid", grid_or_block, nullptr, "Blocks in x, y and z.", nullptr},
      {"block", grid_or_block, nullptr, "Threads of a block in x, y and z.", properties},
      {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
  launcher_type = bind_callable_type<PyLauncher>(
      module, "cukiln.Launcher",
      "A kernel with its launch settings. Call it with the kernel's arguments.",
      {type_slot(Py_tp_dealloc, delete_launcher), type_slot(Py_tp_repr, describe_launcher),
       type_slot(Py_tp_methods, methods), type_slot(Py_tp_getset, properties)});
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_launcher(module);
  nb::class_<Cooperative>(module, "_Cooperative").def("__getitem__", &configure_cooperative);

  static const PyType_Slot slots[] = {{Py_mp_subscript, reinterpret_cast<void*>(configure)}, {}};
  nb::class_<PyKernel>(module, "Kernel", nb::type_slots(slots), nb::is_final(),
                       "A __global__ function. kernel[grid, block, stream, shared_bytes] gives a "
                       "Launcher; the last two are optional.")
      .def_prop_ro("name", [](const PyKernel& self) { return self.kernel.name(); })
      .def_prop_ro("signature", [](const PyKernel& self) { return self.kernel.signature(); })
      .def("over", &over, "threads"_a, "stream"_a = nb::none(), "shared_bytes"_a = 0,
           "A Launcher with at least this many threads in x, or in (x, y, z). Whole blocks are "
           "launched, so the kernel must check its index.")
      .def_prop_ro(
          "cooperative",
          [](nb::pointer_and_handle<PyKernel> self) { return Cooperative{nb::borrow(self.h)}; },
          "kernel.cooperative[grid, block, stream, shared_bytes] gives a Launcher whose blocks are "
          "all resident at once, so that the kernel may call this_grid().sync().")
      .def("max_cooperative_blocks", &max_cooperative_blocks, "block"_a, "shared_bytes"_a = 0,
           "The largest cooperative grid of such blocks on the current device.")
      .def("__call__",
           [](const PyKernel& self, const nb::args&, const nb::kwargs&) {
             fail<ArgumentError>(
                 "a launch needs its size: write {0}[grid, block](...) or {0}.over(n)(...)",
                 self.kernel.name());
           })
      .def("__repr__",
           [](const PyKernel& self) { return format("<Kernel {}>", self.kernel.signature()); });
  bind_tuning(module);
  def_tune<PyKernel>(nb::type<PyKernel>(), tune_kernel);
}

}  // namespace cukiln::python
