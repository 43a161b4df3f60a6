#include "inference.hpp"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <vector>

#include "ops/node.hpp"
#include "ops/op_state.hpp"
#include "widening.hpp"

namespace cukiln::ort {
namespace {

using operators::ShapeProgram;
using Operation = ShapeProgram::Operation;

/// A number if there is one, and otherwise a symbol. Equal symbols are a promise of equal extents.
struct Extent {
  std::optional<std::int64_t> number;
  std::string symbol = {};

  bool operator==(const Extent&) const = default;
};

using Extents = std::vector<Extent>;

// An extent with no name would be stored as the number -1.
Extent new_symbol() {
  static std::atomic<std::uint64_t> count = 0;
  return {{}, format("cukiln_{}", count++)};
}

Extent combine(Operation operation, const Extent& a, const Extent& b) {
  if (operation == Operation::broadcast) {
    if (a.number == 1) return b;
    if (a.number || b.number == 1 || a == b) return a;
    return b.number ? b : new_symbol();
  }
  const auto number =
      a.number && b.number ? operators::compute(operation, *a.number, *b.number) : std::nullopt;
  return number ? Extent{number} : new_symbol();
}

Extents evaluate(const ShapeProgram& program, const std::vector<Extents>& inputs) {
  Extents values;
  for (const auto& [operation, a, b] : program.steps) {
    if (operation == Operation::constant) {
      values.push_back({a});
    } else if (operation == Operation::extent) {
      values.push_back(inputs[a][b]);
    } else {
      values.push_back(combine(operation, values[a], values[b]));
    }
  }
  return values;
}

Extents read_extents(Api api, const TensorInfo* info) {
  const Shape numbers = read_shape(api, info);
  std::vector<const char*> symbols(numbers.size(), "");
  api.call(slot::symbols, info, symbols.data(), symbols.size());
  Extents extents;
  for (std::size_t axis = 0; axis < numbers.size(); ++axis) {
    if (numbers[axis] >= 0) {
      extents.push_back({numbers[axis]});
    } else {
      extents.push_back(*symbols[axis] == '\0' ? new_symbol() : Extent{{}, symbols[axis]});
    }
  }
  return extents;
}

void write_output(Api api, const InferenceContext* context, std::size_t position, DType dtype,
                  const Extents& extents) {
  Shape numbers;
  std::vector<const char*> symbols;
  for (const Extent& extent : extents) {
    numbers.push_back(extent.number.value_or(-1));
    symbols.push_back(extent.symbol.c_str());
  }
  const auto info =
      api.own(api.get<TensorInfo*>(slot::create_tensor_info), slot::release_tensor_info);
  api.call(slot::set_element_type, info.get(), element_type_of(dtype));
  api.call(slot::set_extents, info.get(), numbers.data(), numbers.size());
  api.call(slot::set_symbols, info.get(), symbols.data(), symbols.size());
  api.call(slot::set_inferred_output, context, position, info.get());
}

/// Empty if it is missing or not a string, which the kernel tells apart when it is made.
std::string string_attribute(Api api, const InferenceContext* context, const char* name) {
  const NodeAttribute* attribute = nullptr;
  if (api.attempt(slot::attribute, context, name, &attribute) || attribute == nullptr) return {};
  std::size_t size = 0;
  api.attempt(slot::read_attribute, attribute, AttributeType::string, nullptr, 0, &size);
  std::string text(size, '\0');
  api.call(slot::read_attribute, attribute, AttributeType::string, text.data(), size, &size);
  // Older releases add a terminator.
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

}  // namespace

void infer_outputs(Api api, const InferenceContext* context, std::size_t most_outputs) {
  const std::string definition = string_attribute(api, context, "definition");
  if (definition.empty()) throw ArgumentError("the string attribute `definition` is missing");
  const auto node =
      operators::Node::from_text(definition, string_attribute(api, context, "attributes"));

  std::vector<DType> dtypes;
  std::vector<Extents> inputs;
  const auto input_count = api.get<std::size_t>(slot::inference_input_count, context);
  for (std::size_t i = 0; i < input_count; ++i) {
    const auto* info = api.get<TensorInfo*>(slot::inference_input, context, i);
    dtypes.push_back(read_dtype(api, info, "input", i));
    inputs.push_back(read_extents(api, info));
  }
  const std::vector<DType> wanted = before_widening(node.op(), dtypes);
  const operators::Typing typing = operators::typing(node.op(), wanted);

  // An input of unknown rank is shown as a scalar, so only its rule can tell the two apart. A dtype
  // cannot be given without a shape, and the optimiser would fold a wrong guess into the results.
  std::vector<int> ranks;
  for (std::size_t i = 0; i < input_count; ++i) {
    if (inputs[i].empty()) {
      const operators::TensorRule& rule = node.op().state()->schema.inputs[i].rule;
      if (rule.ellipsis) return;
      std::generate_n(std::back_inserter(inputs[i]), rule.axes.size(), new_symbol);
    }
    ranks.push_back(static_cast<int>(inputs[i].size()));
  }

  const ShapeProgram program = node.shape_program(ranks);
  const Extents values = evaluate(program, inputs);
  for (std::size_t i = 0; i < std::min(program.outputs.size(), most_outputs); ++i) {
    Extents extents;
    for (const std::int64_t step : program.outputs[i]) {
      // A run refuses a negative extent.
      extents.push_back(values[step].number.value_or(0) < 0 ? new_symbol() : values[step]);
    }
    const bool is_wide = wanted != dtypes && typing.outputs[i] == float16;
    write_output(api, context, i, is_wide ? dtype_of<float>() : typing.outputs[i], extents);
  }
}

}  // namespace cukiln::ort
