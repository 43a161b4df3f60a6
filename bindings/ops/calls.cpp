// Calling an operator on Python's arrays, and on PyTorch's tensors.

#include <algorithm>

#include "arrays.hpp"
#include "cukiln/stream.hpp"
#include "dlpack.hpp"
#include "numpy.hpp"
#include "ops/node.hpp"
#include "ops/ops.hpp"
#include "runtime/embedding.hpp"
#include "torch.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using nb::handle;
using operators::Tensor;

std::string input_name(const Op& op, std::size_t index) {
  return index < op.inputs().size() ? op.inputs()[index] : format("input {}", index + 1);
}

[[noreturn]] void refuse_input(const Op& op, std::size_t index, std::string_view expected,
                               handle given) {
  const bool may_be_attribute = index >= op.inputs().size() && !op.attributes().empty();
  fail<ArgumentError>("{}: {} must be {}, but got {}.{}", op.name(), input_name(op, index),
                      expected, class_of(given),
                      may_be_attribute ? " Attributes are given by name." : "");
}

/// Host arrays go to the device of the first that is on one. If all are NumPy's, so are the
/// results.
nb::list call_on_arrays(const PyOp& self, const nb::sequence& given, handle attributes) {
  const Op& op = self.op;
  const Attributes values = to_attributes(op, attributes);
  std::vector<nb::object> held;
  const PyArray* peer = nullptr;
  for (const handle input : given) {
    const bool is_on_host = is_ndarray(input) || is_numpy_scalar(input);
    if (is_tensor(input)) refuse_input(op, held.size(), "an array, as the first input is", input);
    if (!is_on_host && !nb::hasattr(input, "__dlpack__") &&
        !nb::hasattr(input, "__cuda_array_interface__")) {
      refuse_input(op, held.size(), "an array or a tensor", input);
    }
    held.push_back(is_on_host ? nb::borrow(input) : as_array(input));
    if (peer == nullptr) peer = find_array(held.back().ptr());
  }
  std::optional<operators::OwnStream> own;
  std::optional<Use> use;
  if (peer == nullptr) use.emplace(own.emplace(device()).stream);
  std::vector<Array> inputs;
  inputs.reserve(held.size());
  for (const nb::object& input : held)
    inputs.push_back(find_array(as_array_beside(peer, input).ptr())->array);

  nb::list results;
  for (Array& output : without_gil([&] { return op(std::exchange(inputs, {}), values); })) {
    const nb::object array = to_python(std::move(output));
    results.append(peer != nullptr ? array : array.attr("numpy")());
  }
  return results;
}

/// Reads the tensors of one call, and notes the stream that PyTorch has current for them.
class Tensors {
 public:
  Tensor read(handle tensor) {
    if (!is_quick_tensor(tensor)) return read_slowly(tensor);
    dlpack::Tensor description{};
    const detail::ArrayView view = reader_.view(tensor, description);
    Tensor read = adopt(view, Shape(description.shape, description.shape + description.ndim));
    if (view.layout != detail::Layout::contiguous)
      read.strides = Shape(description.strides, description.strides + description.ndim);
    return read;
  }

  Stream stream(detail::Place place) const {
    return Stream::borrow(stream_, detail::device_at(place));
  }

 private:
  Tensor read_slowly(handle tensor) {
    Borrowed borrowed = borrow_tensor(tensor);
    Tensor read = adopt(borrowed.view, std::move(borrowed.shape));
    if (borrowed.view.layout == detail::Layout::contiguous) return read;
    for (const std::int64_t bytes : borrowed.strides)
      read.strides.push_back(bytes / borrowed.view.dtype.size);
    return read;
  }

  Tensor adopt(const detail::ArrayView& view, Shape shape) {
    stream_ = view.stream;
    return {{view.dtype, std::move(shape)}, view.address, view.place};
  }

  TensorReader reader_;
  std::uintptr_t stream_ = 0;
};

/// A call of a few microseconds has no time to look these up.
struct Torch {
  nb::object module = nb::module_::import_("torch");
  nb::object empty_like = module.attr("empty_like");
  nb::object is_neg = module.attr("Tensor").attr("is_neg");
};

const Torch& torch() {
  static const Torch* known = nullptr;  // No guard, since importing may give up the GIL.
  if (known == nullptr) known = new Torch;
  return *known;
}

nb::object new_tensor(const operators::TensorType& type, handle object, const Tensor& like) {
  if (type.dtype == like.type.dtype && type.shape == like.type.shape && like.strides.empty()) {
    return torch().empty_like(object);
  }
  const nb::object dtype = torch().module.attr(type.dtype.name().c_str());
  return object.attr("new_empty")(to_tuple(type.shape), "dtype"_a = dtype);
}

/// A slice may start where a kernel's `float4*` cannot.
bool is_askew(const Op& op, std::span<const Tensor> inputs, std::size_t index) {
  constexpr std::uint64_t as_allocated = 256;
  const Tensor& input = inputs[index];
  if (input.address % as_allocated == 0 || input.place == detail::on_host) return false;
  std::vector<DType> dtypes;
  for (const Tensor& tensor : inputs) dtypes.push_back(tensor.type.dtype);
  const DType variable = operators::typing(op, dtypes).variable;
  return without_gil([&] {
    const Device device = detail::device_at(input.place);
    return input.address % operators::alignment(op, variable, device, index) != 0;
  });
}

std::string device_of(handle tensor) {
  const nb::object device = tensor.attr("device");
  return nb::str(handle(device)).c_str();
}

nb::list call_on_tensors(const PyOp& self, const nb::sequence& given, handle attributes) {
  const Op& op = self.op;
  const operators::Node node(op, to_attributes(op, attributes));
  Tensors tensors;
  detail::SmallVector<nb::object, 4> held;
  detail::SmallVector<Tensor, 2> inputs, outputs;
  operators::TensorTypes types;
  for (const handle input : given) {
    if (!is_tensor(input)) refuse_input(op, held.size(), "a tensor, as the first input is", input);
    held.push_back(nb::borrow(input));
    nb::object& tensor = held.back();
    if (torch().is_neg(tensor).ptr() == Py_True) tensor = tensor.attr("resolve_neg")();
    inputs.push_back(tensors.read(tensor));
    if (!inputs.back().strides.empty() && !operators::is_elementwise(op)) {
      tensor = tensor.attr("contiguous")();
      inputs.back() = tensors.read(tensor);
    }
    if (inputs.back().place != inputs[0].place) {
      fail<ArgumentError>("{}: {} is on {}, but {} is on {}. Move them to one device.", op.name(),
                          input_name(op, 0), device_of(held[0]), input_name(op, held.size() - 1),
                          device_of(tensor));
    }
    types.push_back(inputs.back().type);
  }

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_askew(op, inputs, i)) continue;
    held[i] = held[i].attr("clone")();
    inputs[i] = tensors.read(held[i]);
  }

  nb::list results;
  for (const operators::TensorType& type : node.output_types(types)) {
    const nb::object tensor = new_tensor(type, held[0], inputs[0]);
    outputs.push_back(tensors.read(tensor));
    results.append(tensor);
  }
  without_gil([&] { node.run(inputs, outputs, tensors.stream(inputs[0].place)); });
  return results;
}

}  // namespace

void bind_op_calls(nb::class_<PyOp>& type) {
  type.def("call_on_arrays", &call_on_arrays, "inputs"_a, "attributes"_a)
      .def(
          "call_on_tensors",
          [](const PyOp& self, const nb::sequence& inputs, handle attributes) {
            return taking_gil([&] { return call_on_tensors(self, inputs, attributes); });
          },
          "inputs"_a, "attributes"_a);
}

}  // namespace cukiln::python
