#pragma once

#include <forward_list>
#include <span>

#include "argument_list.hpp"
#include "arguments.hpp"
#include "compat/argument_format.hpp"
#include "pycuda/handlers.hpp"

namespace cukiln::python::pycuda {

/// The arguments of a PyCUDA launch, with whatever must stay alive meanwhile. Allocations and
/// numbers need no allocation.
class CallArguments {
 public:
  /// Of a direct call on `device`.
  CallArguments(std::span<PyObject* const> objects, Device device);

  /// Of a prepared call. Throws FormatError as `struct.pack` would.
  CallArguments(std::span<PyObject* const> objects, Device device,
                const compat::ArgumentFormat& format);

  std::span<detail::Argument> span() const { return list_.span(); }

  /// The In, Out and InOut among them.
  Handlers& handlers() { return handlers_; }

 private:
  detail::Argument convert(PyObject* object, std::size_t position = 0);
  detail::Argument convert_uncommon(nb::handle object, std::size_t position);
  detail::Argument convert_ndarray(nb::handle array);
  detail::Argument convert_field(PyObject* object, compat::ArgumentFormat::Field field);
  detail::Argument convert_integer_field(nb::handle object, compat::ArgumentFormat::Field field);
  detail::Argument convert_bytes_field(nb::handle object, compat::ArgumentFormat::Field field);
  detail::ArrayView on_device(nb::handle address, nb::handle dtype) const;

  ArgumentList list_;
  Device device_;
  Arguments native_{
      std::span<PyObject* const>()};  ///< Converts what cukiln's own launches take as well.
  Handlers handlers_;
  std::forward_list<nb::object> kept_;
};

}  // namespace cukiln::python::pycuda
