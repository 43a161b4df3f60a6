#include "cukiln/op.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "ops/elementwise.hpp"
#include "ops/form.hpp"
#include "ops/op_state.hpp"
#include "runtime/array.hpp"
#include "support/format.hpp"

namespace cukiln {
namespace {

using operators::Broadcasts;
using operators::OpState;
using operators::Tensor;

Device device_of(const Op& op, const std::vector<Array>& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].buffer() == nullptr || inputs[i].view().place == detail::on_host) {
      fail<ArgumentError>(
          "{}: {} is another library's host memory. Copy it to a device with asarray.", op.name(),
          op.inputs()[i]);
    }
    if (inputs[i].device() == inputs[0].device()) continue;
    fail<ArgumentError>(
        "{}: {} is on {}, but {} is on {}. Bring them to one device with to_device.", op.name(),
        op.inputs()[0], inputs[0].device().id(), op.inputs()[i], inputs[i].device().id());
  }
  return inputs[0].device();
}

bool can_be_walked(const Array& array) {
  const std::int64_t size = array.dtype().size;
  return std::ranges::all_of(array.strides(),
                             [&](std::int64_t bytes) { return bytes % size == 0; });
}

Tensor tensor_of(const Array& array) {
  const detail::ArrayView& view = array.view();
  Tensor tensor{{view.dtype, array.shape()}, view.address, view.place, {}, view.buffer};
  if (array.is_contiguous()) return tensor;
  for (const std::int64_t bytes : array.strides())
    tensor.strides.push_back(bytes / std::int64_t{view.dtype.size});
  return tensor;
}

}  // namespace

Op::Op(const OpDefinition& definition)
    : state_(std::make_shared<OpState>(definition, Broadcasts::no)) {}

Op Op::elementwise(const ElementwiseDefinition& definition) {
  return Op(std::make_shared<OpState>(operators::expand(definition), Broadcasts::yes));
}

std::vector<Array> Op::operator()(const std::vector<Array>& inputs,
                                  const Attributes& attributes) const {
  const operators::Schema& schema = state_->schema;
  const operators::Values values = operators::complete(name(), schema.attributes, attributes);
  operators::TensorTypes types;
  for (const Array& input : inputs) types.push_back({input.dtype(), input.shape()});
  const operators::Measures measures = measure(schema, types, values);

  const Device device = device_of(*this, inputs);
  const Use use(device);
  const operators::LoadedCode& code = state_->on(device, measures.variable);
  std::vector<Array> copies, outputs;
  std::vector<Tensor> read, written;
  for (const Array& input : inputs) {
    const bool suits = (input.is_contiguous() || (schema.broadcasts && can_be_walked(input))) &&
                       input.pointer().address % code.alignment(read.size()) == 0;
    read.push_back(tensor_of(suits ? input : copies.emplace_back(input.copy())));
  }
  for (const auto& [dtype, shape] : measures.outputs)
    written.push_back(tensor_of(outputs.emplace_back(empty(shape, dtype))));
  code.launch({read, written, values, measures, device, {}});
  return outputs;
}

std::string Op::serialize(std::optional<DType> dtype, bool with_backward) const {
  return operators::write_form(*this, dtype, with_backward);
}

Op Op::deserialize(std::string_view text) { return operators::read_form(text); }

const std::string& Op::name() const { return state_->schema.name; }
const std::vector<std::string>& Op::inputs() const { return state_->schema.input_names; }
const std::vector<std::string>& Op::outputs() const { return state_->schema.output_names; }
const std::vector<Attribute>& Op::attributes() const { return state_->schema.attributes; }
const std::vector<DType>& Op::dtypes() const { return state_->schema.dtypes; }
const std::optional<Op>& Op::backward() const { return state_->backward; }

}  // namespace cukiln
