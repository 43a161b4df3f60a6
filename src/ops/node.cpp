#include "ops/node.hpp"

#include <algorithm>
#include <mutex>

#include "array/geometry.hpp"
#include "cukiln/error.hpp"
#include "ops/op_state.hpp"
#include "runtime/array.hpp"
#include "runtime/embedding.hpp"
#include "support/format.hpp"
#include "support/sha256.hpp"

namespace cukiln::operators {
namespace {

/// A model has the same operator in each of its layers, and each device should load it once.
Op shared_op(std::string_view definition) {
  static auto& mutex = *new std::mutex;
  static auto& known = *new std::map<std::string, std::weak_ptr<const OpState>>;
  const std::string digest = sha256(definition);
  const std::lock_guard lock(mutex);
  if (auto state = known[digest].lock()) return Op(std::move(state));
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  Op op = Op::deserialize(definition);
  known[digest] = op.state();
  return op;
}

struct SpareStreams {
  std::mutex mutex;
  std::vector<Stream> all;
};

SpareStreams& spare_streams() {
  static auto& spare = *new SpareStreams;
  return spare;
}

Stream take_stream(Device device) {
  auto& [mutex, all] = spare_streams();
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find(all, device, &Stream::device);
  if (found == all.end()) return Stream(device);
  Stream stream = std::move(*found);
  all.erase(found);
  return stream;
}

bool is_contiguous(const Tensor& tensor) {
  if (tensor.strides.empty()) return true;
  detail::ArrayView view;
  const Shape& shape = tensor.type.shape;
  detail::measure(view, static_cast<int>(shape.size()), shape.data(), tensor.strides.data(), 1);
  return view.layout == detail::Layout::contiguous;
}

void require_usable(const Op& op, const std::string& name, const Tensor& tensor, bool may_have_gaps,
                    Device device) {
  const auto refuse = [&](std::string_view reason) {
    fail<ArgumentError>("{}: {} {}.", op.name(), name, reason);
  };
  const bool is_on_host = tensor.place == detail::on_host;
  if (!is_on_host && tensor.place != detail::place_of(device)) {
    refuse(format("is on {0}, but the operator runs on {1}. Copy it to {1}",
                  detail::place_name(tensor.place), device.id()));
  }
  if (tensor.address == 0 && detail::volume(tensor.type.shape) != 0) refuse("has no memory");
  if (is_contiguous(tensor)) return;
  const auto is_negative = [](std::int64_t stride) { return stride < 0; };
  if (!may_have_gaps || (is_on_host && std::ranges::any_of(tensor.strides, is_negative)))
    refuse("must be contiguous");
}

}  // namespace

OwnStream::OwnStream(Device device)
    : stream(take_stream(device)), exceptions_(std::uncaught_exceptions()) {}

OwnStream::~OwnStream() {
  if (std::uncaught_exceptions() != exceptions_) return;  // It may still be busy.
  auto& [mutex, all] = spare_streams();
  const std::lock_guard lock(mutex);
  all.push_back(stream);
}

Node::Node(Op op, const Attributes& given)
    : op_(std::move(op)), values_(complete(op_.name(), op_.attributes(), given)) {}

Node Node::from_text(std::string_view definition, std::string_view attributes) {
  const Op op = shared_op(definition);
  attributes = attributes.substr(0, attributes.find_last_not_of('\0') + 1);
  return {op, parse_attributes(op.name(), attributes)};
}

std::string Node::attribute_text() const {
  std::vector<std::string> items;
  for (const Attribute& attribute : op_.attributes())
    items.push_back(format("{}={}", attribute.name, to_text(values_[items.size()])));
  return join(items, ", ");
}

ShapeProgram Node::shape_program(std::span<const int> input_ranks) const {
  using enum ShapeProgram::Operation;
  ShapeProgram program = operators::shape_program(op_, input_ranks);
  for (ShapeProgram::Step& step : program.steps) {
    if (step.operation == attribute) step = {constant, as_integer(values_[step.a])};
  }
  return program;
}

TensorTypes Node::output_types(std::span<const TensorType> inputs) const {
  return measure(op_.state()->schema, inputs, values_).outputs;
}

void Node::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
               const Stream& stream) const {
  const Schema& schema = op_.state()->schema;
  TensorTypes types;
  for (const Tensor& input : inputs) types.push_back(input.type);
  const Measures measures = measure(schema, types, values_);
  if (outputs.size() != measures.outputs.size()) {
    fail<ArgumentError>("{} has {} outputs, but was given {}.", schema.name,
                        measures.outputs.size(), outputs.size());
  }

  const Device device = stream.device();
  for (std::size_t i = 0; i < inputs.size(); ++i)
    require_usable(op_, schema.input_names[i], inputs[i], schema.broadcasts, device);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto& [dtype, shape] = measures.outputs[i];
    const TensorType& given = outputs[i].type;
    if (given.dtype != dtype || given.shape != shape) {
      fail<ArgumentError>("{}: {} must be {} of shape {}, but is {} of shape {}.", schema.name,
                          schema.output_names[i], dtype.name(), detail::to_text(shape),
                          given.dtype.name(), detail::to_text(given.shape));
    }
    require_usable(op_, schema.output_names[i], outputs[i], false, device);
  }
  const LoadedCode& code = op_.state()->on(device, measures.variable);
  const auto is_on_host = [](const Tensor& tensor) { return tensor.place == detail::on_host; };
  std::optional<OwnStream> own;
  if (std::ranges::all_of(inputs, is_on_host) && std::ranges::all_of(outputs, is_on_host))
    own.emplace(device);
  code.launch({inputs, outputs, values_, measures, device, own ? own->stream : stream});
}

Typing typing(const Op& op, std::span<const DType> inputs) {
  return find_typing(op.state()->schema, inputs);
}

bool accepts(const Op& op, std::span<const DType> leading) {
  const Schema& schema = op.state()->schema;
  const std::size_t inputs = schema.inputs.size();
  if (leading.size() > inputs + schema.outputs.size()) return false;
  return std::ranges::any_of(schema.dtypes, [&](DType variable) {
    for (std::size_t i = 0; i < leading.size(); ++i) {
      const Schema::Port& port = i < inputs ? schema.inputs[i] : schema.outputs[i - inputs];
      if (leading[i] != port.rule.dtype.value_or(variable)) return false;
    }
    return true;
  });
}

ShapeProgram shape_program(const Op& op, std::span<const int> input_ranks) {
  return trace_shapes(op.state()->schema, input_ranks);
}

bool is_elementwise(const Op& op) { return op.state()->schema.broadcasts; }

std::uint32_t alignment(const Op& op, DType variable, Device device, std::size_t input) {
  return op.state()->on(device, variable).alignment(input);
}

void prepare(const Op& op, DType variable, Device device) { op.state()->on(device, variable); }

}  // namespace cukiln::operators
