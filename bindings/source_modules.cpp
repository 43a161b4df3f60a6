// What the PyCUDA layer's compiler module needs beyond the public API.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bytes.hpp"
#include "python.hpp"
#include "runtime/unloaded.hpp"
#include "support/paths.hpp"

namespace cukiln::python {
namespace {

using detail::ImageFormat;

/// Reads the layer's `Source`, which has checked its own fields.
std::pair<std::string, CompileOptions> read_source(nb::handle source) {
  CompileOptions how;
  for (const nb::handle option : source.attr("options")) {
    how.options.push_back(from_bytes(nb::cast<nb::bytes>(option)));
  }
  how.include_dirs = nb::cast<decltype(how.include_dirs)>(source.attr("include_dirs"));
  how.headers = nb::cast<decltype(how.headers)>(source.attr("headers"));
  how.name = text_of(nb::cast<std::filesystem::path>(source.attr("name")));
  return {from_bytes(nb::cast<nb::bytes>(source.attr("text"))), std::move(how)};
}

nb::tuple compile_image(nb::handle source, const std::string& target) {
  const auto given = read_source(source);
  const ImageFormat format = target == "ptx"      ? ImageFormat::ptx
                             : target == "fatbin" ? ImageFormat::fatbin
                                                  : ImageFormat::cubin;
  const auto image =
      without_gil([&] { return detail::compile_image(given.first, given.second, format); });
  return nb::make_tuple(to_bytes(image.code), image.log);
}

nb::bytes whole_text(nb::handle source) {
  const auto given = read_source(source);
  return to_bytes(without_gil([&] { return detail::whole_text(given.first, given.second); }));
}

}  // namespace

void bind_source_modules(nb::module_& module) {
  module.def("_compile_image", &compile_image);
  module.def("_whole_text", &whole_text);
  module.def("_compiler_release", &detail::compiler_release, ReleasesGil());
}

}  // namespace cukiln::python
