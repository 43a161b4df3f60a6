#include "tensorrt/layer.hpp"

#include <algorithm>

#include "runtime/embedding.hpp"
#include "support/format.hpp"
#include "tensorrt/bias.hpp"
#include "tensorrt/context.hpp"

namespace cukiln::tensorrt {
namespace {

using operators::Tensor;
using operators::TensorType;

template <class Work>
auto naming(const Creator& creator, const Work& work) {
  try {
    return work();
  } catch (const ArgumentError& error) {
    fail<ArgumentError>("{}: {}", creator.name, error.what());
  }
}

void require_count(const char* what, std::size_t expected, std::size_t given) {
  if (given != expected) {
    fail<ArgumentError>("its number of {} is {}, but it was given {}", what, expected, given);
  }
}

/// The dtypes of the node's inputs, of which the bias is one.
std::vector<DType> node_dtypes(const Recipe& recipe, std::span<const DataType> inputs) {
  std::vector<DType> dtypes(inputs.size());
  std::ranges::transform(inputs, dtypes.begin(), to_dtype);
  if (recipe.bias) dtypes.push_back(dtypes.front());
  return dtypes;
}

std::vector<DataType> types_of(std::span<const Description> tensors) {
  std::vector<DataType> types(tensors.size());
  std::ranges::transform(tensors, types.begin(), &Description::type);
  return types;
}

void require_type_id(const Recipe& recipe, DType given) {
  if (recipe.only_dtype && given != recipe.only_dtype) {
    fail<ArgumentError>("its type_id asks for {}, but got {}", recipe.only_dtype->name(),
                        given.name());
  }
}

/// An input or an output as the node sees it.
TensorType node_type(const Recipe& recipe, const Description& tensor) {
  const DType dtype = to_dtype(tensor.type);
  require_type_id(recipe, dtype);
  return {dtype, recipe.bias ? recipe.bias->rows_of(tensor.shape) : tensor.shape};
}

operators::ShapeProgram same_shape(int rank) {
  operators::ShapeProgram program{.steps = {}, .outputs = {}};
  program.outputs.resize(1);
  for (int axis = 0; axis < rank; ++axis) {
    program.steps.push_back({operators::ShapeProgram::Operation::extent, 0, axis});
    program.outputs[0].push_back(axis);
  }
  return program;
}

bool has_wildcard(const Description& tensor) {
  return std::ranges::any_of(tensor.shape, [](std::int64_t extent) { return extent < 0; });
}

/// None if there is nothing to write.
std::optional<Device> device_of(std::span<const Description> outputs,
                                std::span<const std::uint64_t> addresses) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (std::ranges::count(outputs[i].shape, 0) != 0) continue;
    if (const auto place = detail::find_place_of(addresses[i])) {
      return device(detail::place_name(*place));
    }
    fail<ArgumentError>("output {} is at {:#x}, which is not a device's memory", i, addresses[i]);
  }
  return std::nullopt;
}

std::vector<Tensor> node_tensors(const Recipe& recipe, std::span<const Description> tensors,
                                 std::span<const std::uint64_t> addresses, Device device) {
  std::vector<Tensor> result;
  result.reserve(tensors.size() + 1);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (addresses[i] == 0 && std::ranges::count(tensors[i].shape, 0) == 0) {
      throw ArgumentError("a tensor that is not empty has a null address");
    }
    result.push_back({node_type(recipe, tensors[i]), addresses[i], detail::place_of(device)});
  }
  return result;
}

}  // namespace

Layer::Layer(const Creator& creator, std::span<const Field> given)
    : creator_(&creator),
      recipe_(
          std::make_shared<Recipe>(naming(creator, [&] { return read_recipe(creator, given); }))) {}

const std::string& Layer::op_name() const { return recipe_->node.op().name(); }

std::size_t Layer::input_count() const {
  return recipe_->bias ? 1 : recipe_->node.op().inputs().size();
}

std::size_t Layer::output_count() const { return recipe_->node.op().outputs().size(); }

bool Layer::accepts(std::span<const DataType> leading) const {
  if (leading.size() > input_count() + output_count()) return false;
  std::vector<DType> dtypes;
  for (const DataType type : leading) {
    const std::optional<DType> dtype = find_dtype(type);
    if (!dtype || dtype != recipe_->only_dtype.value_or(*dtype)) return false;
    dtypes.insert(dtypes.end(), recipe_->bias && dtypes.empty() ? 2 : 1, *dtype);
  }
  return operators::accepts(recipe_->node.op(), dtypes);
}

std::vector<DataType> Layer::output_types(std::span<const DataType> inputs) const {
  return naming(*creator_, [&] {
    require_count("inputs", input_count(), inputs.size());
    // `type_id` is no concern here: a weakly typed network converts to what `accepts` allows.
    const auto dtypes =
        operators::typing(recipe_->node.op(), node_dtypes(*recipe_, inputs)).outputs;
    std::vector<DataType> types(dtypes.size());
    std::ranges::transform(dtypes, types.begin(), to_data_type);
    return types;
  });
}

ShapeSteps Layer::output_shapes(std::span<const KnownExtents> inputs) const {
  return naming(*creator_, [&] {
    require_count("inputs", input_count(), inputs.size());
    std::vector<int> ranks;
    for (const KnownExtents& input : inputs) ranks.push_back(static_cast<int>(input.size()));
    return translate(recipe_->bias ? same_shape(ranks[0]) : recipe_->node.shape_program(ranks),
                     inputs);
  });
}

void Layer::check(std::span<const Description> inputs) const {
  output_types(types_of(inputs));
  naming(*creator_, [&] {
    for (const Description& input : inputs) require_type_id(*recipe_, to_dtype(input.type));
    if (std::ranges::any_of(inputs, has_wildcard)) return;
    std::vector<TensorType> types;
    for (const Description& input : inputs) types.push_back(node_type(*recipe_, input));
    if (!recipe_->bias) recipe_->node.output_types(types);
  });
}

void Layer::prepare(std::span<const Description> inputs) const {
  check(inputs);
  naming(*creator_, [&] {
    const Op& op = recipe_->node.op();
    const DType variable = operators::typing(op, node_dtypes(*recipe_, types_of(inputs))).variable;
    const Device device = device_of_current_context();
    operators::prepare(op, variable, device);
    if (recipe_->bias) recipe_->bias->on(device, variable);
  });
}

void Layer::enqueue(std::span<const Description> inputs, std::span<const Description> outputs,
                    std::span<const std::uint64_t> input_addresses,
                    std::span<const std::uint64_t> output_addresses, std::uintptr_t stream) const {
  naming(*creator_, [&] {
    require_count("inputs", input_count(), inputs.size());
    require_count("inputs", input_count(), input_addresses.size());
    require_count("outputs", output_count(), outputs.size());
    require_count("outputs", output_count(), output_addresses.size());
    const std::optional<Device> device = device_of(outputs, output_addresses);
    if (!device) return;
    std::vector<Tensor> from = node_tensors(*recipe_, inputs, input_addresses, *device);
    if (recipe_->bias) from.push_back(recipe_->bias->on(*device, from.front().type.dtype));
    recipe_->node.run(from, node_tensors(*recipe_, outputs, output_addresses, *device),
                      stream_of(stream, *device));
  });
}

}  // namespace cukiln::tensorrt
