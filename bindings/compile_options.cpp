#include "compile_options.hpp"

#include <nanobind/stl/filesystem.h>

#include "bytes.hpp"
#include "support/paths.hpp"

namespace cukiln::python {

std::string to_text(nb::handle value, const char* what) {
  if (nb::isinstance<nb::str>(value)) {
    // Text read with errors="surrogateescape" gets its own bytes back.
    return to_text(value.attr("encode")("utf-8", "surrogateescape"), what);
  }
  if (!nb::isinstance<nb::bytes>(value)) {
    fail<ArgumentError>("{} must be str or bytes, not {}", what, class_of(value));
  }
  return from_bytes(nb::borrow<nb::bytes>(value));
}

std::filesystem::path to_path(nb::handle value, const char* what) {
  std::filesystem::path path;
  if (nb::try_cast(value, path)) return path;
  fail<ArgumentError>("{} must be a path, not {:.80}", what, nb::repr(value).c_str());
}

nb::handle require_list(nb::handle values, const char* what) {
  if (nb::isinstance<nb::str>(values) || !nb::isinstance<nb::iterable>(values)) {
    fail<ArgumentError>("{} must be a list, not {}", what, class_of(values));
  }
  return values;
}

CompileOptions to_options(nb::handle options, nb::handle include_dirs, nb::handle headers,
                          nb::handle name) {
  CompileOptions result;
  for (const nb::handle option : require_list(options, "options")) {
    result.options.push_back(to_text(option, "an option"));
  }
  for (const nb::handle folder : require_list(include_dirs, "include_dirs")) {
    result.include_dirs.push_back(to_path(folder, "an include folder"));
  }
  if (!headers.is_none()) {
    if (!nb::hasattr(headers, "items")) {
      fail<ArgumentError>("headers must map names to text, and not be {}", class_of(headers));
    }
    for (const nb::handle item : headers.attr("items")()) {
      result.headers[to_text(item[0], "a header's name")] = to_text(item[1], "a header's text");
    }
  }
  if (!name.is_none()) result.name = text_of(to_path(name, "name"));
  return result;
}

}  // namespace cukiln::python
