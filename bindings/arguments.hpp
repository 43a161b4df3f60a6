#pragma once

#include <forward_list>
#include <span>

#include "argument_list.hpp"
#include "cukiln/argument.hpp"
#include "torch.hpp"

namespace cukiln::python {

/// What `In`, `Out` and `InOut` give.
struct Directed {
  nb::object array;
  detail::Direction direction;
};

/// Any array that is neither ours nor NumPy's, or none if the object is no array.
std::optional<Borrowed> borrow_array_like(nb::handle object);

/// A call's Python objects as launch arguments, with whatever must stay alive meanwhile. Numbers,
/// Arrays and tensors need no allocation.
class Arguments {
 public:
  explicit Arguments(std::span<PyObject* const> objects);

  std::span<const detail::Argument> span() const { return list_.span(); }

  /// One that is not among `span`, for a caller that keeps its own list.
  detail::Argument convert_another(PyObject* object);

 private:
  detail::Argument convert(PyObject* object);
  detail::Argument convert_fallibly(PyObject* object);
  detail::Argument convert_uncommon(nb::handle object);
  detail::Argument convert_array_like(nb::handle object);
  detail::Argument convert_numpy_scalar(nb::handle scalar);
  detail::Argument convert_tuple(nb::handle tuple);
  detail::Argument keep(Borrowed array);
  detail::Unusable unusable(std::string description);

  ArgumentList list_;
  TensorReader tensors_;
  std::forward_list<std::shared_ptr<void>> kept_;
};

}  // namespace cukiln::python
