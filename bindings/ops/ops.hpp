#pragma once

#include "cukiln/op.hpp"
#include "python.hpp"

namespace cukiln::python {

struct PyOp {
  Op op;

  explicit PyOp(Op op) : op(std::move(op)) {}
  PyOp(PyOp&&) = default;
  ~PyOp() { drop_without_gil(op); }  // Unloading waits for the device.
};

void bind_ops(nb::module_& module);

// The parts of it.

/// A name, or NumPy's or PyTorch's dtype.
DType to_op_dtype(nb::handle spelling);

Attribute::Value to_value(std::string_view op, std::string_view name, nb::handle number);
Attributes to_attributes(const Op& op, nb::handle mapping);

void bind_op_definitions(nb::class_<PyOp>& type);
void bind_op_calls(nb::class_<PyOp>& type);

}  // namespace cukiln::python
