#include "python_kernels/specialisation.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "launching.hpp"
#include "numpy.hpp"
#include "runtime/numbers.hpp"
#include "runtime/tuning.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;

/// A launch converts numbers only for C++'s own types.
bool is_struct(DType number) {
  return number.kind == DType::Kind::complex || number == float16 || number == bfloat16;
}

}  // namespace

Specialisation::Specialisation(nb::pointer_and_handle<PyKernel> kernel,
                               std::vector<std::string> names, const nb::iterable& numbers,
                               const nb::iterable& guards, bool cooperative, nb::object around)
    : owner_(nb::borrow(kernel.h)),
      kernel_(kernel.p->kernel),
      names_(std::move(names)),
      guard_descriptions_(guards),
      is_cooperative_(cooperative),
      around_(std::move(around)) {
  for (const nb::handle dtype : numbers) numbers_.push_back(to_dtype(as_numpy_dtype(dtype)));
  if (std::ranges::none_of(numbers_, is_struct)) numbers_.clear();
  for (const nb::handle description : guard_descriptions_) guards_.emplace_back(description);
}

bool Specialisation::is_current() const { return std::ranges::all_of(guards_, &Guard::holds); }

void Specialisation::launch(std::string_view name, const Settings& settings, Call& call,
                            std::span<PyObject* const> given) const {
  const auto launch_with = [&](const LaunchConfig& config) {
    const auto queue = [&](Wait may_wait) {
      return detail::launch(kernel_, config, call.parameters(), may_wait);
    };
    launch_from_python(given, [&] { return queue(Wait::no); }, [&] { queue(Wait::yes); });
  };
  if (!numbers_.empty()) store_struct_numbers(name, call);
  try {
    if (!settings.counts_threads && !is_cooperative_) return launch_with(settings.config);
    launch_with(complete(settings));
  } catch (const ArgumentError&) {
    blame_an_argument(name, settings.config.stream, call);
    throw;
  }
}

void Specialisation::blame_an_argument(std::string_view name, const std::optional<Stream>& stream,
                                       Call& call) const {
  const auto refusal = detail::find_refusal(kernel_, stream, call.parameters());
  if (!refusal) return;
  refuse_argument(name, names_, call.origin_of(refusal->position),
                  refusal->is_for_read_only
                      ? "the array is read-only, but the kernel writes to it. Pass a writable copy."
                      : refusal->complaint);
}

nb::object Specialisation::tune(const std::string& name, Call& call, TuneRequest request,
                                const std::function<PyObject*(Launcher)>& wrap) const {
  if (!numbers_.empty()) store_struct_numbers(name, call);
  const std::span parameters = call.parameters();
  std::vector<detail::ParameterNote> notes;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::size_t origin = call.origin_of(i);
    notes.push_back({origin < names_.size() ? names_[origin] : "", call.reach_of(i)});
  }
  request.cooperative = is_cooperative_;
  const auto search = [&](const TuneOptions& options) {
    return detail::tune(kernel_, options, parameters, notes);
  };
  try {
    return python::tune(name, request, search, wrap);
  } catch (const ArgumentError&) {
    blame_an_argument(name, to_launch_stream(request.stream), call);
    throw;
  }
}

LaunchConfig Specialisation::complete(const Settings& settings) const {
  LaunchConfig config = settings.config;
  if (settings.counts_threads) {
    config = launcher_over(kernel_, config.grid, config.stream, config.shared_bytes).config();
  }
  config.cooperative = is_cooperative_;
  return config;
}

void Specialisation::store_struct_numbers(std::string_view name, Call& call) const {
  auto next = numbers_.begin();
  const std::span parameters = call.parameters();
  for (std::size_t i = 0; i < parameters.size() && next != numbers_.end(); ++i) {
    const auto store = [&](const auto number) {
      const DType dtype = *next++;
      if (!is_struct(dtype)) return;
      auto* bytes = call.allocate<std::byte>(dtype.size);
      if (!detail::store_number(number, dtype, bytes)) {
        refuse_argument(
            name, names_, call.origin_of(i),
            format("expected {}, got {}.", detail::describe_range(dtype), detail::to_text(number)));
      }
      parameters[i] = detail::Record{bytes, dtype.size};
    };
    if (const auto* whole = std::get_if<detail::Integer>(&parameters[i])) store(*whole);
    if (const auto* inexact = std::get_if<detail::Inexact>(&parameters[i])) store(*inexact);
  }
}

// As with a tuple, there is nothing to clear: any cycle also runs through something that changes.
int Specialisation::traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  const auto* specialisation = nb::inst_ptr<Specialisation>(self);
  Py_VISIT(specialisation->guard_descriptions_.ptr());
  Py_VISIT(specialisation->around_.ptr());
  return 0;
}

void Specialisation::bind(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)}, {}};
  nb::class_<Specialisation>(module, "_Specialisation", nb::type_slots(slots), nb::is_final(),
                             "A Python kernel compiled for one list of kinds.")
      .def(nb::init<nb::pointer_and_handle<PyKernel>, std::vector<std::string>, const nb::iterable&,
                    const nb::iterable&, bool, nb::object>(),
           "kernel"_a, nb::kw_only(), "names"_a, "numbers"_a, "guards"_a, "cooperative"_a,
           "around"_a.none());
}

}  // namespace cukiln::python
