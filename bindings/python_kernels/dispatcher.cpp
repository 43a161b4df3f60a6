// `kernel[grid, block](...)` for a Python kernel: finding the specialisation that suits the
// arguments. As for a C++ kernel both steps are raw type slots, and only a miss runs Python code.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "callable_type.hpp"
#include "launching.hpp"
#include "pickles.hpp"
#include "python_kernels/specialisation.hpp"
#include "stable_abi.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using Objects = std::span<PyObject* const>;

struct Entry {
  std::vector<ValueKind> kinds;
  nb::object identities;  ///< Keeps alive what `kinds` borrow.
  nb::object specialisation;
};

class Dispatcher {
 public:
  Dispatcher(std::string name, std::vector<std::string> parameters)
      : name_(std::move(name)), parameters_(std::move(parameters)) {}
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  static Dispatcher& of(PyObject* self) {
    if (!nb::inst_ready(self)) throw ArgumentError("the kernel's __init__ has not run");
    return *nb::inst_ptr<Dispatcher>(self);
  }

  const std::string& name() const { return name_; }
  nb::object& spare() { return spare_; }
  Call read(Objects given) const { return {name_, parameters_, given}; }

  /// The caller's reference lets another thread replace it during the launch.
  nb::object specialisation_for(nb::handle self, std::span<const ValueKind> kinds) {
    if (const Entry* entry = find(kinds)) {
      nb::object known = entry->specialisation;
      if (nb::inst_ptr<Specialisation>(known)->is_current()) return known;
    }
    return specialise(self, kinds);
  }

  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    Py_VISIT(of(self).spare_.ptr());
    for (const auto& entry : of(self).entries_) {
      Py_VISIT(entry->identities.ptr());
      Py_VISIT(entry->specialisation.ptr());
    }
    return 0;
  }

  static int clear(PyObject* self) {
    if (!nb::inst_ready(self)) return 0;
    const nb::object spare = std::exchange(of(self).spare_, {});
    const auto entries = std::exchange(of(self).entries_, {});
    return 0;
  }

 private:
  // Comparing may run Python code, and so let another thread add an entry.
  Entry* find(std::span<const ValueKind> kinds) {
    for (std::size_t i = 0; i < entries_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      if (are_same(entries_[i]->kinds, kinds)) return entries_[i].get();
    }
    return nullptr;
  }

  [[gnu::noinline]] nb::object specialise(nb::handle self, std::span<const ValueKind> kinds) {
    nb::object made = taking_gil([&] { return self.attr("_specialise")(describe_kinds(kinds)); });
    if (!nb::isinstance<Specialisation>(made) || !nb::inst_ready(made)) {
      fail<ArgumentError>("{}: _specialise gave {}, not a _Specialisation", name_, class_of(made));
    }
    if (Entry* stale = find(kinds)) {
      const nb::object dropped = std::exchange(stale->specialisation, made);
      return made;
    }
    nb::list identities;
    for (const ValueKind& kind : kinds) {
      if (kind.identity != nullptr) identities.append(nb::handle(kind.identity));
    }
    entries_.push_back(
        std::make_unique<Entry>(Entry{{kinds.begin(), kinds.end()}, identities, made}));
    return made;
  }

  std::string name_;
  std::vector<std::string> parameters_;
  std::vector<std::unique_ptr<Entry>> entries_;
  nb::object spare_;  ///< The launcher that `kernel[...]` gave last.
};

struct PyLauncher {
  PyObject header;
  vectorcallfunc call;
  PyObject* dispatcher;
  alignas(Settings) std::byte storage[sizeof(Settings)];

  static PyLauncher& of(PyObject* object) { return *reinterpret_cast<PyLauncher*>(object); }
  Settings& settings() { return *std::launder(reinterpret_cast<Settings*>(storage)); }
  LaunchConfig& config() { return settings().config; }
};

PyTypeObject* launcher_type = nullptr;

/// A function that makes the launch and gives its stream. It owns all that it needs, since Python
/// code may keep it.
nb::object postponed_launch(nb::handle launcher, nb::handle specialisation, Objects given) {
  nb::list arguments;
  for (const nb::handle object : given) arguments.append(object);
  return nb::cpp_function([launcher = nb::borrow(launcher), chosen = nb::borrow(specialisation),
                           arguments = nb::tuple(arguments)] {
    PyLauncher& self = PyLauncher::of(launcher.ptr());
    const Dispatcher& dispatcher = Dispatcher::of(self.dispatcher);
    const TupleItems items(arguments);
    Call call = dispatcher.read(items.span());
    nb::inst_ptr<Specialisation>(chosen)->launch(dispatcher.name(), self.settings(), call,
                                                 items.span());
    return self.config().stream;
  });
}

PyObject* call_launcher(PyObject* object, PyObject* const* objects, std::size_t count,
                        PyObject* keywords) {
  return guarded([&] {
    PyLauncher& self = PyLauncher::of(object);
    Dispatcher& dispatcher = *nb::inst_ptr<Dispatcher>(self.dispatcher);
    if (keywords != nullptr && PyTuple_Size(keywords) != 0) {
      fail<ArgumentError>("{} takes its arguments by position, but got {} by name",
                          dispatcher.name(), nb::str(nb::handle(keywords)[0]).c_str());
    }
    const Objects given(objects, static_cast<std::size_t>(PyVectorcall_NARGS(count)));
    Call call = dispatcher.read(given);
    const nb::object chosen = dispatcher.specialisation_for(self.dispatcher, call.kinds());
    const Specialisation& specialisation = *nb::inst_ptr<Specialisation>(chosen);
    if (specialisation.around().is_none()) {
      specialisation.launch(dispatcher.name(), self.settings(), call, given);
    } else {
      taking_gil([&] { specialisation.around()(postponed_launch(object, chosen, given)); });
    }
    Py_RETURN_NONE;
  });
}

PyObject* new_launcher(nb::handle dispatcher, Settings&& settings) {
  PyLauncher* self = PyObject_GC_New(PyLauncher, launcher_type);
  if (self == nullptr) throw nb::python_error();
  self->call = call_launcher;
  self->dispatcher = dispatcher.inc_ref().ptr();
  new (self->storage) Settings(std::move(settings));
  PyObject_GC_Track(self);
  return &self->header;
}

int traverse_launcher(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(launcher_type);
  Py_VISIT(PyLauncher::of(self).dispatcher);
  return 0;
}

void delete_launcher(PyObject* object) {
  PyObject_GC_UnTrack(object);
  PyLauncher& self = PyLauncher::of(object);
  self.settings().~Settings();
  Py_DECREF(self.dispatcher);
  PyObject_GC_Del(object);
  Py_DECREF(launcher_type);
}

PyObject* describe_launcher(PyObject* self) {
  return PyUnicode_FromFormat("<Launcher of %s>",
                              Dispatcher::of(PyLauncher::of(self).dispatcher).name().c_str());
}

PyObject* reduce(PyObject* object, PyObject* /*nothing*/) {
  return guarded([&] {
    PyLauncher& self = PyLauncher::of(object);
    const char* const mode = self.settings().counts_threads ? "forall" : "plain";
    return reduce_launcher(self.dispatcher, self.config(), mode).release().ptr();
  });
}

PyObject* configure(PyObject* self, PyObject* key) {
  return guarded([&] {
    Dispatcher& dispatcher = Dispatcher::of(self);
    return spare_or_new_launcher<PyLauncher>(
        dispatcher.spare(), to_config(dispatcher, key),
        [&](LaunchConfig&& config) { return new_launcher(self, {std::move(config)}); });
  });
}

nb::object over(nb::pointer_and_handle<Dispatcher> self, nb::handle threads, nb::handle stream,
                nb::handle shared_bytes) {
  LaunchConfig config{.grid = to_extents(*self.p, "forall", threads.ptr()),
                      .block = {},
                      .stream = to_launch_stream(stream),
                      .shared_bytes = to_integer(*self.p, "shared_bytes", shared_bytes.ptr())};
  return nb::steal(new_launcher(self.h, {std::move(config), true}));
}

nb::object tune_kernel(nb::pointer_and_handle<Dispatcher> self, const nb::args& given,
                       TuneRequest request) {
  Dispatcher& dispatcher = *self.p;
  if (!request.constants.is_none()) {
    fail<ArgumentError>("{}: a Python kernel has only launch shapes to tune, and no constants.",
                        dispatcher.name());
  }
  Call call = dispatcher.read(TupleItems(given).span());
  const nb::object chosen = dispatcher.specialisation_for(self.h, call.kinds());
  return nb::inst_ptr<Specialisation>(chosen)->tune(
      dispatcher.name(), call, request,
      [&](Launcher best) { return new_launcher(self.h, {std::move(best.config())}); });
}

void bind_launcher(nb::module_& module) {
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
  launcher_type = bind_callable_type<PyLauncher>(
      module, "cukiln._DispatchingLauncher",
      "A Python kernel with its launch settings. Call it with the arguments.",
      {type_slot(Py_tp_dealloc, delete_launcher), type_slot(Py_tp_traverse, traverse_launcher),
       type_slot(Py_tp_repr, describe_launcher), type_slot(Py_tp_methods, methods)});
}

}  // namespace

void bind_python_kernels(nb::module_& module) {
  bind_launcher(module);
  Specialisation::bind(module);

  static const PyType_Slot slots[] = {
      {Py_mp_subscript, reinterpret_cast<void*>(configure)},
      {Py_tp_traverse, reinterpret_cast<void*>(Dispatcher::traverse)},
      {Py_tp_clear, reinterpret_cast<void*>(Dispatcher::clear)},
      {}};
  nb::class_<Dispatcher>(module, "_Dispatcher", nb::type_slots(slots),
                         "Launches what a subclass's _specialise(kinds) gives, and remembers it.")
      .def(nb::init<std::string, std::vector<std::string>>(), "name"_a,
           "parameters"_a = nb::tuple())
      .def("_over", &over, "threads"_a, "stream"_a = nb::none(), "shared_bytes"_a = 0,
           "A launcher with at least this many threads, as Kernel.over gives.")
      .def(
          "_kinds",
          [](const Dispatcher& self, const nb::args& given) {
            return describe_kinds(self.read(TupleItems(given).span()).kinds());
          },
          "What _specialise would be given for these arguments.")
      // Python would otherwise iterate by asking for kernel[0], kernel[1]...
      .attr("__iter__") = nb::none();
  def_tune<Dispatcher>(nb::type<Dispatcher>(), tune_kernel);
}

}  // namespace cukiln::python
