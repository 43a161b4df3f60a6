// What `cukiln._pickles` needs of the classes. That package is imported at the first pickling.

#include "pickles.hpp"

#include <nanobind/stl/filesystem.h>

#include "arrays.hpp"
#include "bytes.hpp"
#include "kernels.hpp"
#include "launching.hpp"
#include "modules.hpp"
#include "numpy.hpp"
#include "runtime/module_form.hpp"

namespace cukiln::python {
namespace {

using detail::Form;

nb::list to_list(const Form& form) {
  nb::list fields;
  for (const std::string& field : form) fields.append(to_bytes(field));
  return fields;
}

Form to_form(nb::handle fields) {
  Form form;
  for (const nb::handle field : fields) form.push_back(from_bytes(nb::bytes(field)));
  return form;
}

nb::object call_pickles(const char* function, const auto&... arguments) {
  return taking_gil(
      [&] { return nb::module_::import_("cukiln._pickles").attr(function)(arguments...); });
}

void hand_over(nb::handle type) {
  type.attr("__reduce_ex__") = nb::cpp_function(
      [](nb::handle self, int protocol) { return call_pickles("reduce", self, protocol); },
      nb::is_method());
  // Dask would otherwise tokenise by unpickling, which for an array allocates.
  type.attr("__dask_tokenize__") = nb::cpp_function(
      [](nb::handle self) { return call_pickles("token", self); }, nb::is_method());
}

void copy_as_itself(nb::handle type) {
  for (const char* method : {"__copy__", "__deepcopy__"}) {
    type.attr(method) = nb::cpp_function(
        [](nb::handle self, const nb::args&) { return nb::borrow(self); }, nb::is_method());
  }
}

void refuse_pickling(nb::handle type, const char* advice) {
  type.attr("__reduce_ex__") = nb::cpp_function(
      [advice](nb::handle self, int) {
        fail<ArgumentError>("a {} belongs to this process, so it cannot be pickled or copied. {}",
                            class_of(self), advice);
      },
      nb::is_method());
}

/// nanobind's types of function cannot be given methods. They belong to our NB_DOMAIN, so this
/// leaves other libraries' functions as they are.
void pickle_functions_by_name(nb::module_& module) {
  const nb::object enrol = nb::module_::import_("copyreg").attr("pickle");
  const nb::object function = module.attr("zeros");
  const nb::object method = module.attr("Array").attr("numpy");
  const nb::object bound = method.attr("__get__")(module);
  const nb::object by_name =
      nb::cpp_function([](nb::handle self) { return nb::getattr(self, "__qualname__"); });
  enrol(function.type(), by_name);
  enrol(method.type(), by_name);
  enrol(bound.type(), nb::cpp_function([](nb::handle self) {
          return nb::make_tuple(nb::builtins()["getattr"],
                                nb::make_tuple(self.attr("__self__"), self.attr("__name__")));
        }));
}

nb::tuple read_with_headers(const std::filesystem::path& file) {
  const LinkInput input = without_gil([&] { return detail::read_with_headers(file); });
  nb::dict headers;
  for (const auto& [name, text] : input.options.headers) headers[name.c_str()] = to_bytes(text);
  return nb::make_tuple(to_bytes(std::get<std::string>(input.content)), headers);
}

}  // namespace

nb::object reduce_launcher(nb::handle kernel, const LaunchConfig& config, const char* mode) {
  if (config.stream) {
    throw ArgumentError(
        "this launcher names a stream, which belongs to this process, so it cannot be pickled or "
        "copied. Leave the stream out, and make one current where it is called.");
  }
  return call_pickles("reduce_launcher", kernel, mode, to_tuple(config.grid),
                      to_tuple(config.block), config.shared_bytes);
}

void bind_pickles(nb::module_& module) {
  hand_over(module.attr("Array"));
  for (const char* name : {"Module", "Kernel", "Elementwise", "Reduction", "Scan", "fuse"}) {
    hand_over(module.attr(name));
    copy_as_itself(module.attr(name));
  }

  pickle_functions_by_name(module);
  module.attr("_Directed").attr("__reduce__") = nb::cpp_function(
      [](nb::handle self) {
        return nb::make_tuple(self.type(), nb::make_tuple(self.attr("array")));
      },
      nb::is_method());

  refuse_pickling(module.attr("Stream"), "Make one where it is used.");
  refuse_pickling(module.attr("Event"), "Make one where it is used.");
  refuse_pickling(module.attr("Graph"), "Send a function that records it.");
  refuse_pickling(module.attr("Device"), "Send its id, for cukiln.device.");
  refuse_pickling(module.attr("Pointer"), "Send an Array.");
  refuse_pickling(module.attr("_Generator"), "Send a seed.");

  module.def("_module_form",
             [](const PyModule& self) { return to_list(detail::form_of(self.module)); });
  module.def("_module_from",
             [](nb::handle form) { return new PyModule(detail::module_from(to_form(form))); });
  module.def("_kernel_form", [](const PyKernel& self) {
    return nb::make_tuple(self.module, to_list(detail::form_of(self.kernel)));
  });
  module.def("_kernel_from", [](nb::pointer_and_handle<PyModule> owner, nb::handle fields) {
    const Form form = to_form(fields);
    return PyKernel{nb::borrow(owner.h),
                    without_gil([&] { return detail::kernel_from(form, owner.p->module); })};
  });
  module.def("_read_with_headers", &read_with_headers);
  module.def("_numpy_dtype", &as_numpy_dtype);
  module.def("_is_read_only", [](const PyArray& self) { return self.array.view().read_only; });
}

}  // namespace cukiln::python
