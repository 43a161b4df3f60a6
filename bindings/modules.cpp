#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "compile_options.hpp"
#include "cukiln/module.hpp"
#include "kernels.hpp"
#include "modules.hpp"
#include "numpy.hpp"
#include "runtime/variables.hpp"
#include "support/paths.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;

using Self = nb::pointer_and_handle<PyModule>;

template <class Make>
PyModule* make_module(Make&& make) {
  return new PyModule(without_gil(make));
}

PyModule* compile_text(nb::handle source, nb::handle options, nb::handle include_dirs,
                       nb::handle headers, nb::handle name) {
  if (nb::hasattr(source, "__fspath__")) throw ArgumentError("a file goes to compile_file");
  const std::string text = to_text(source, "the source");
  const CompileOptions how = to_options(options, include_dirs, headers, name);
  return make_module([&] { return compile(text, how); });
}

PyModule* compile_path(nb::handle file, nb::handle options, nb::handle include_dirs,
                       nb::handle headers, nb::handle name) {
  const Path path = to_path(file, "the file");
  const CompileOptions how = to_options(options, include_dirs, headers, name);
  return make_module([&] { return compile_file(path, how); });
}

PyModule* load_image(nb::handle image) {
  // PTX has lines, and a path has none.
  const bool is_text =
      nb::isinstance<nb::str>(image) && nb::cast<bool>(image.attr("__contains__")("\n"));
  if (!is_text && PyObject_CheckBuffer(image.ptr()) == 0) {
    const Path path = to_path(image, "an image that is not bytes or PTX text");
    return make_module([&] { return load(path); });
  }
  const std::string bytes = to_text(is_text ? nb::borrow(image) : nb::bytes(image), "the image");
  return make_module([&] { return load(std::as_bytes(std::span(bytes))); });
}

/// Source can be one line too, but then it has punctuation that few paths do.
bool names_a_file(const std::string& text) {
  if (text.empty() || text.find('\n') != std::string::npos) return false;
  std::error_code too_long;
  return text.find_first_of(";{#") == std::string::npos ||
         std::filesystem::exists(path_from(text), too_long);
}

LinkInput to_link_input(nb::handle input) {
  if (nb::isinstance<LinkInput>(input)) return nb::cast<LinkInput>(input);
  if (nb::hasattr(input, "__fspath__")) return to_path(input, "an input");
  if (PyObject_CheckBuffer(input.ptr()) != 0) return to_text(nb::bytes(input), "an input");
  if (!nb::isinstance<nb::str>(input)) {
    fail<ArgumentError>("an input must be a path, text or bytes, not {}", class_of(input));
  }
  std::string text = to_text(input, "an input");
  if (names_a_file(text)) return to_path(input, "an input");
  return text;
}

PyModule* link_inputs(const nb::args& given, nb::handle options, nb::handle include_dirs,
                      nb::handle headers, nb::handle name) {
  const bool is_one_list = given.size() == 1 && (nb::isinstance<nb::list>(given[0]) ||
                                                 nb::isinstance<nb::tuple>(given[0]));
  std::vector<LinkInput> inputs;
  for (const nb::handle input : is_one_list ? nb::handle(given[0]) : nb::handle(given)) {
    inputs.push_back(to_link_input(input));
  }
  const CompileOptions how = to_options(options, include_dirs, headers, name);
  return make_module([&] { return link(std::move(inputs), how); });
}

void init_link_input(LinkInput* self, nb::handle input, nb::handle options, nb::handle include_dirs,
                     nb::handle headers, nb::handle name) {
  LinkInput made = to_link_input(input);
  made.options = to_options(options, include_dirs, headers, name);
  new (self) LinkInput(std::move(made));
}

PyKernel find_kernel(Self self, nb::handle name) {
  const std::string wanted = to_text(name, "a kernel's name");
  return {nb::borrow(self.h), without_gil([&] { return self.p->module[wanted]; })};
}

nb::list list_kernels(Self self) {
  nb::list kernels;
  for (Kernel& kernel : without_gil([&] { return self.p->module.kernels(); })) {
    kernels.append(PyKernel{nb::borrow(self.h), std::move(kernel)});
  }
  return kernels;
}

PyArray find_variable(const PyModule& self, const std::string& name, nb::handle spelling) {
  const nb::object numpy_dtype = spelling.is_none() ? nb::object() : as_numpy_dtype(spelling);
  const auto dtype = numpy_dtype ? std::optional(to_dtype(numpy_dtype)) : std::nullopt;
  return {without_gil([&] { return self.module.variable(name, dtype); }), numpy_dtype};
}

template <class Scope, class Function>
void def_compile(Scope&& scope, const char* name, Function function, const char* input,
                 const char* doc) {
  scope.def(name, function, nb::arg(input), nb::kw_only(), "options"_a = nb::tuple(),
            "include_dirs"_a = nb::tuple(), "headers"_a = nb::none(), "name"_a = nb::none(), doc);
}

}  // namespace

void bind_modules(nb::module_& module) {
  nb::class_<PyModule>(module, "Module", "Kernels and their variables.",
                       nb::is_weak_referenceable())
      .def("__getitem__", &find_kernel, "name"_a,
           R"(A kernel by its source name. "ns::fill<float>" instantiates a template, and )"
           R"x("scale(float*, int)" picks an overload.)x")
      .def_prop_ro("kernels", &list_kernels, "The kernels that the source defines.")
      .def_prop_ro(
          "templates",
          [](const PyModule& self) { return without_gil([&] { return self.module.templates(); }); },
          "The names of its kernel templates.")
      .def_prop_ro(
          "log",
          [](const PyModule& self) { return without_gil([&] { return self.module.log(); }); },
          "The compiler's warnings.")
      .def("variable", &find_variable, "name"_a, "dtype"_a = nb::none(),
           "An Array over a __device__ or __constant__ variable. It has the declared type, or "
           "bytes in a loaded image, unless dtype says how to read it.")
      // Python would otherwise iterate by asking for the kernels named 0, 1, 2...
      .attr("__iter__") = nb::none();

  def_compile(module, "compile", &compile_text, "source",
              "Compiles CUDA C++, or takes the result from the disk cache.");
  def_compile(module, "compile_file", &compile_path, "path",
              "Compiles a file of CUDA C++. Headers beside it are found.");
  def_compile(module, "link", &link_inputs, "inputs",
              "Links CUDA C++, PTX, NVVM IR, cubins, fatbins, LTO-IR, object files and archives, "
              "each given as a path, text or bytes.");
  def_compile(nb::class_<LinkInput>(module, "_LinkInput"), "__init__", &init_link_input, "input",
              "An input of link with a name and options of its own.");
  module.def("_is_in_constant_memory", [](const PyArray& self) {
    return without_gil([&] { return detail::is_in_constant_memory(self.array); });
  });
  module.def("load", &load_image, "image"_a,
             "Loads PTX, a cubin or a fatbin, from a path, from bytes or from PTX text.");
}

}  // namespace cukiln::python
