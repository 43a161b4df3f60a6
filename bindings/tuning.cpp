#include "tuning.hpp"

#include <nanobind/stl/string.h>

#include <map>
#include <optional>
#include <vector>

#include "callable_type.hpp"
#include "compile_options.hpp"
#include "launching.hpp"
#include "runtime/tuning.hpp"

namespace cukiln::python {
namespace {

/// Reads a request's search space.
class Space {
 public:
  Space(const std::string& kernel, const TuneRequest& request)
      : kernel_(kernel), request_(request), stream_(to_launch_stream(request.stream)) {
    if (request.block.is_none() || request.grid.is_none() == request.over.is_none()) {
      fail<ArgumentError>(
          "{0}: tune needs block, and either grid or over, as in {0}.tune(..., block=[128, 256], "
          "over=n).",
          kernel);
    }
  }

  const std::string& name() const { return kernel_; }

  TuneOptions options() {
    TuneOptions options{.rtol = tolerance("rtol", request_.rtol),
                        .atol = tolerance("atol", request_.atol)};
    for (const nb::handle name : require_list(request_.scratch, "scratch"))
      options.scratch.push_back(to_text(name, "a name in scratch"));
    if (!request_.constants.is_none()) read_constants(options);
    options.launches = [this](const Constants& constants) {
      return taking_gil([&] {
        const nb::gil_scoped_acquire gil;
        return launches(constants);
      });
    };
    return options;
  }

  /// The user's own objects for them.
  nb::dict as_given(const Constants& constants) const {
    nb::dict given;
    for (const auto& [name, value] : constants)
      given[name.c_str()] = values_.at({name, value.text()});
    return given;
  }

 private:
  std::optional<double> tolerance(const char* what, nb::handle given) const {
    if (given.is_none()) return std::nullopt;
    if (double value = 0; nb::try_cast(given, value)) return value;
    fail<ArgumentError>("{}: {} takes a number, not {}", kernel_, what, class_of(given));
  }

  void read_constants(TuneOptions& options) {
    if (!nb::hasattr(request_.constants, "items")) {
      fail<ArgumentError>(R"({}: constants takes a dict such as {{"TILE": [8, 16]}}, not {})",
                          kernel_, class_of(request_.constants));
    }
    for (const nb::handle item : request_.constants.attr("items")()) {
      const std::string name = to_text(item[0], "a constant's name");
      const nb::object given = item[1];
      const bool is_one = PyUnicode_Check(given.ptr()) || !nb::hasattr(given, "__iter__");
      std::vector<Constant>& values = options.constants[name];
      for (const nb::handle value : is_one ? nb::make_tuple(given) : given) {
        detail::require_room(kernel_, values.size() + 1);
        values.emplace_back(spelling_of(name, value));
        values_[{name, values.back().text()}] = nb::borrow(value);
      }
    }
  }

  std::string spelling_of(const std::string& name, nb::handle value) const {
    if (PyBool_Check(value.ptr())) return value.is(Py_True) ? "true" : "false";
    if (PyUnicode_Check(value.ptr())) return to_text(value, "a constant");
    if (PyFloat_Check(value.ptr())) return nb::str(value).c_str();
    if (PyIndex_Check(value.ptr()) != 0) return nb::str(nb::handle(nb::int_(value))).c_str();
    fail<ArgumentError>(R"({}: {} takes numbers, bools or C++ text such as "float", not {})",
                        kernel_, name, class_of(value));
  }

  /// The values of a setting for a candidate of which `known` has been decided.
  static nb::object choices(nb::handle setting, const nb::dict& known) {
    nb::object value = nb::borrow(setting);
    if (PyCallable_Check(setting.ptr()) != 0)
      value = setting(nb::module_::import_("types").attr("SimpleNamespace")(**known));
    const bool is_several = PyList_Check(value.ptr()) || PyRange_Check(value.ptr());
    return is_several ? value : nb::make_tuple(value);
  }

  Dim3 grid_for(nb::handle size, Dim3 block) const {
    if (request_.over.is_none()) return to_extents(*this, "the grid", size.ptr());
    const Dim3 threads = to_extents(*this, "over", size.ptr());
    const auto blocks = [](std::int64_t wanted, std::int64_t each) {
      return wanted <= 0 || each <= 0 ? wanted : (wanted - 1) / each + 1;
    };
    return {blocks(threads.x, block.x), blocks(threads.y, block.y), blocks(threads.z, block.z)};
  }

  std::vector<LaunchConfig> launches(const Constants& constants) const {
    std::vector<LaunchConfig> all;
    const nb::dict known = as_given(constants);
    const nb::handle sizes = request_.over.is_none() ? request_.grid : request_.over;
    for (const nb::handle shape : choices(request_.block, known)) {
      const Dim3 block = to_extents(*this, "the block", shape.ptr());
      known["block"] = shape;
      for (const nb::handle size : choices(sizes, known)) {
        for (const nb::handle bytes : choices(request_.shared_bytes, known)) {
          detail::require_room(kernel_, all.size() + 1);
          all.push_back({grid_for(size, block), block, stream_,
                         to_integer(*this, "shared_bytes", bytes.ptr()), request_.cooperative});
        }
      }
    }
    return all;
  }

  const std::string& kernel_;
  const TuneRequest& request_;
  std::optional<Stream> stream_;
  std::map<std::pair<std::string, std::string>, nb::object> values_;  ///< By name and spelling.
};

/// A raw type, so that a call reaches the launcher inside with no tuple of arguments.
struct PyTuned {
  PyObject header;
  vectorcallfunc call;
  PyObject* launcher;
  PyObject* facts;  ///< A dict of the attributes.

  static PyTuned& of(PyObject* object) { return *reinterpret_cast<PyTuned*>(object); }
};

PyTypeObject* tuned_type = nullptr;

PyObject* call_tuned(PyObject* self, PyObject* const* objects, std::size_t count,
                     PyObject* keywords) {
  return PyObject_Vectorcall(PyTuned::of(self).launcher, objects, count, keywords);
}

int traverse_tuned(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(tuned_type);
  Py_VISIT(PyTuned::of(self).launcher);
  Py_VISIT(PyTuned::of(self).facts);
  return 0;
}

void delete_tuned(PyObject* self) {
  PyObject_GC_UnTrack(self);
  Py_DECREF(PyTuned::of(self).launcher);
  Py_DECREF(PyTuned::of(self).facts);
  PyObject_GC_Del(self);
  Py_DECREF(tuned_type);
}

PyObject* fact(PyObject* self, void* name) {
  return PyMapping_GetItemString(PyTuned::of(self).facts, static_cast<const char*>(name));
}

PyGetSetDef property(const char* name, const char* doc) {
  return {name, fact, nullptr, doc, const_cast<char*>(name)};
}

PyObject* describe_tuned(PyObject* self) { return fact(self, const_cast<char*>("repr")); }

PyObject* refuse_pickling(PyObject* /*self*/, PyObject* /*nothing*/) {
  return guarded([]() -> PyObject* {
    throw ArgumentError(
        "a TunedLauncher is the best for one device, so it cannot be pickled. Send the kernel, and "
        "tune it where it runs.");
  });
}

}  // namespace

nb::object tune(const std::string& kernel, const TuneRequest& request,
                const std::function<TunedLauncher(const TuneOptions&)>& search,
                const std::function<PyObject*(Launcher)>& wrap) {
  Space space(kernel, request);
  const TuneOptions options = space.options();
  const TunedLauncher best = without_gil([&] { return search(options); });

  nb::dict facts;
  facts["grid"] = to_tuple(best.config().grid);
  facts["block"] = to_tuple(best.config().block);
  facts["shared_bytes"] = best.config().shared_bytes;
  facts["constants"] = space.as_given(best.constants());
  facts["table"] = best.table();
  facts["was_remembered"] = best.was_remembered();
  facts["repr"] = format("<TunedLauncher of {}>", kernel);
  nb::object launcher = nb::steal(wrap(best.kernel()[best.config()]));
  PyTuned* self = PyObject_GC_New(PyTuned, tuned_type);
  if (self == nullptr) throw nb::python_error();
  self->call = call_tuned;
  self->launcher = launcher.release().ptr();
  self->facts = facts.release().ptr();
  PyObject_GC_Track(self);
  return nb::steal(&self->header);
}

void bind_tuning(nb::module_& module) {
  static PyGetSetDef properties[] = {
      property("grid", "Blocks in x, y and z."),
      property("block", "Threads of a block in x, y and z."),
      property("shared_bytes", "Dynamic shared memory for each block."),
      property("constants", "The chosen value of each constant."),
      property("table", "Each candidate with its time, or with why it was passed over."),
      property("was_remembered", "Whether the choice came from the disk cache, so nothing ran."),
      {}};
  static PyMethodDef methods[] = {{"__reduce__", refuse_pickling, METH_NOARGS, nullptr}, {}};
  tuned_type = bind_callable_type<PyTuned>(
      module, "cukiln.TunedLauncher",
      "The quickest candidate of kernel.tune. Call it with the kernel's arguments.",
      {type_slot(Py_tp_dealloc, delete_tuned), type_slot(Py_tp_traverse, traverse_tuned),
       type_slot(Py_tp_repr, describe_tuned), type_slot(Py_tp_methods, methods),
       type_slot(Py_tp_getset, properties)});
}

}  // namespace cukiln::python
