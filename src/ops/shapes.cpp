#include "ops/shapes.hpp"

#include <algorithm>

#include "array/geometry.hpp"
#include "cukiln/error.hpp"
#include "ops/dtypes.hpp"
#include "runtime/embedding.hpp"
#include "support/format.hpp"

namespace cukiln::operators {
namespace {

using detail::to_text;
using Operation = ShapeProgram::Operation;

/// Works on numbers, or, given a program, on the positions of the steps that it adds there. So the
/// shapes that an engine is told of cannot differ from those of a run.
class Arithmetic {
 public:
  Arithmetic(const Schema& schema, ShapeProgram* program) : schema_(schema), program_(program) {}

  bool has_numbers() const { return program_ == nullptr; }

  std::int64_t step(Operation operation, std::int64_t a, std::int64_t b = 0) const {
    program_->steps.push_back({operation, a, b});
    return std::ssize(program_->steps) - 1;
  }

  std::int64_t constant(std::int64_t value) const {
    return has_numbers() ? value : step(Operation::constant, value);
  }

  /// `text` is the rule to blame.
  std::int64_t apply(Operation operation, std::int64_t a, std::int64_t b,
                     std::string_view text) const {
    if (!has_numbers()) return step(operation, a, b);
    if (const auto result = compute(operation, a, b)) return *result;
    if (operation == Operation::floor_divide) {
      fail<ArgumentError>("{}: {} divides by {}, and a divisor must be positive.", schema_.name,
                          text, b);
    }
    fail<ArgumentError>("{}: {} does not fit in 64 bits.", schema_.name, text);
  }

  std::int64_t evaluate(const Rule& rule, const Integers& slots) const {
    detail::SmallVector<std::int64_t, 8> stack;
    std::size_t height = 0;
    for (const Rule::Term& term : rule.terms) {
      std::int64_t value = 0;
      if (term.kind == Rule::Kind::number) {
        value = constant(term.value);
      } else if (term.kind == Rule::Kind::name) {
        value = slots[term.value];
      } else {
        height -= 2;
        value = combine(term.kind, stack[height], stack[height + 1], rule.text);
      }
      if (height == stack.size()) stack.push_back(0);
      stack[height++] = value;
    }
    return stack[0];
  }

 private:
  std::int64_t combine(Rule::Kind kind, std::int64_t a, std::int64_t b,
                       std::string_view text) const {
    using enum Operation;
    const auto then = [&](Operation operation, std::int64_t x, std::int64_t y) {
      return apply(operation, x, y, text);
    };
    switch (kind) {
      case Rule::Kind::add: return then(add, a, b);
      case Rule::Kind::subtract: return then(subtract, a, b);
      case Rule::Kind::multiply: return then(multiply, a, b);
      case Rule::Kind::floor_divide: return then(floor_divide, a, b);
      case Rule::Kind::minimum: return then(minimum, a, b);
      case Rule::Kind::maximum: return then(maximum, a, b);
      case Rule::Kind::remainder:
        return then(subtract, a, then(multiply, then(floor_divide, a, b), b));
      default: {
        const std::int64_t one = this->constant(1);
        return then(floor_divide, then(add, a, then(subtract, b, one)), b);
      }
    }
  }

  const Schema& schema_;
  ShapeProgram* program_;
};

void require_count(const Schema& schema, std::size_t given) {
  if (given == schema.inputs.size()) return;
  fail<ArgumentError>("{} takes {} input{} ({}), but got {}.{}", schema.name, schema.inputs.size(),
                      schema.inputs.size() == 1 ? "" : "s", join(schema.input_names, ", "), given,
                      given > schema.inputs.size() && !schema.attributes.empty()
                          ? " Attributes are given by name."
                          : "");
}

/// Goes from the inputs' shapes to the outputs'.
class Inference {
 public:
  /// `slots` starts with the attributes.
  Inference(const Schema& schema, Arithmetic arithmetic, std::span<const TensorType> inputs,
            Integers& slots)
      : schema_(schema), arithmetic_(arithmetic), inputs_(inputs), slots_(slots) {
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      match_rank(input);
      note_size(schema.inputs[input], inputs[input].shape);
    }
    for (const Schema::Extent& extent : schema.extents) slots_[extent.slot] = find(extent);
    evaluate(schema.early_scalars);
    for (std::size_t input = 0; arithmetic.has_numbers() && input < inputs.size(); ++input)
      check_extents(input);
  }

  Shape output_shape(std::size_t output) {
    const Schema::Port& port = schema_.outputs[output];
    Shape shape;
    for (std::size_t axis = 0; axis <= port.rule.axes.size(); ++axis) {
      if (axis == port.rule.ellipsis) std::ranges::copy(ellipsis_, std::back_inserter(shape));
      if (axis < port.rule.axes.size())
        shape.push_back(arithmetic_.evaluate(port.rule.axes[axis], slots_));
    }
    if (!arithmetic_.has_numbers()) return shape;
    if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
      fail<ArgumentError>("{}: {} is {}, which gives the shape {} for these inputs.", schema_.name,
                          schema_.output_names[output], port.rule.text, to_text(shape));
    }
    note_size(port, shape);
    return shape;
  }

  void evaluate(const std::vector<Schema::Scalar>& scalars) {
    for (const Schema::Scalar& scalar : scalars)
      slots_[scalar.slot] = arithmetic_.evaluate(scalar.rule, slots_);
  }

 private:
  /// The position in an input's shape of one of its rule's axes.
  std::size_t position(std::size_t input, std::size_t axis) const {
    const TensorRule& rule = schema_.inputs[input].rule;
    const bool is_after = rule.ellipsis && axis >= *rule.ellipsis;
    return is_after ? axis + inputs_[input].shape.size() - rule.axes.size() : axis;
  }

  void match_rank(std::size_t input) {
    const TensorRule& rule = schema_.inputs[input].rule;
    const Shape& shape = inputs_[input].shape;
    if (rule.ellipsis ? shape.size() < rule.axes.size() : shape.size() != rule.axes.size()) {
      refuse(input, format("it has {} ax{}s", shape.size(), shape.size() == 1 ? 'i' : 'e'));
    }
    if (!rule.ellipsis) return;
    const std::int64_t* first = shape.begin() + *rule.ellipsis;
    const Shape own(first, first + (shape.size() - rule.axes.size()));
    if (!ellipsis_input_) {
      ellipsis_input_ = input;
      ellipsis_ = own;
    } else if (schema_.broadcasts) {
      broadcast(own);
    } else if (arithmetic_.has_numbers() ? own != ellipsis_ : own.size() != ellipsis_.size()) {
      refuse(input,
             format("its ... differs from that of {}{}", schema_.input_names[*ellipsis_input_],
                    arithmetic_.has_numbers() ? ", " + to_text(ellipsis_) : ""));
    }
  }

  void broadcast(Shape other) {
    if (arithmetic_.has_numbers()) return detail::broadcast(schema_.name, ellipsis_, other);
    if (other.size() > ellipsis_.size()) std::swap(other, ellipsis_);
    std::int64_t* extent = ellipsis_.end() - other.size();
    for (const std::int64_t step : other) {
      *extent = arithmetic_.step(Operation::broadcast, *extent, step);
      ++extent;
    }
  }

  void note_size(const Schema::Port& port, const Shape& shape) {
    if (!port.size_slot) return;
    std::int64_t size = arithmetic_.constant(1);
    for (const std::int64_t extent : shape)
      size = arithmetic_.apply(Operation::multiply, size, extent, "a tensor's size");
    slots_[*port.size_slot] = size;
  }

  std::int64_t find(const Schema::Extent& extent) const {
    const std::int64_t whole = inputs_[extent.input].shape[position(extent.input, extent.axis)];
    if (!extent.divisor) return whole;
    const std::int64_t divisor = arithmetic_.evaluate(*extent.divisor, slots_);
    const std::int64_t part =
        arithmetic_.apply(Operation::floor_divide, whole, divisor, extent.divisor->text);
    if (arithmetic_.has_numbers() && part * divisor != whole) {
      refuse(extent.input, format("{} is not a multiple of {}", whole, divisor));
    }
    return part;
  }

  void check_extents(std::size_t input) const {
    const std::vector<Rule>& axes = schema_.inputs[input].rule.axes;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const std::int64_t expected = arithmetic_.evaluate(axes[axis], slots_);
      if (inputs_[input].shape[position(input, axis)] == expected) continue;
      const bool is_number = axes[axis].text == format("{}", expected);
      refuse(input, is_number ? format("axis {} is not {}", position(input, axis), expected)
                              : format("{} is {}", axes[axis].text, expected));
    }
  }

  [[noreturn]] void refuse(std::size_t input, std::string_view reason) const {
    fail<ArgumentError>("{}: {} must be {}, but {}{}.", schema_.name, schema_.input_names[input],
                        schema_.inputs[input].rule.text,
                        arithmetic_.has_numbers()
                            ? format("its shape is {}, and ", to_text(inputs_[input].shape))
                            : "",
                        reason);
  }

  const Schema& schema_;
  Arithmetic arithmetic_;
  std::span<const TensorType> inputs_;
  Integers& slots_;
  Shape ellipsis_;
  std::optional<std::size_t> ellipsis_input_;
};

DType find_variable(const Schema& schema, std::span<const DType> inputs) {
  require_count(schema, inputs.size());
  std::optional<std::size_t> first;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const auto refuse = [&](std::string_view expected) {
      fail<ArgumentError>("{}: {} must be {}, but is {}.", schema.name, schema.input_names[input],
                          expected, inputs[input].name());
    };
    if (const auto& fixed = schema.inputs[input].rule.dtype) {
      if (inputs[input] != *fixed) refuse(fixed->name());
    } else if (!first) {
      if (std::ranges::count(schema.dtypes, inputs[input]) == 0) refuse(list_dtypes(schema.dtypes));
      first = input;
    } else if (inputs[input] != inputs[*first]) {
      refuse(format("{}, as {} is", inputs[*first].name(), schema.input_names[*first]));
    }
  }
  return first ? inputs[*first] : schema.dtypes.front();
}

}  // namespace

std::optional<std::int64_t> compute(Operation operation, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  const auto unless = [&](bool overflows) {
    return overflows ? std::nullopt : std::optional(result);
  };
  switch (operation) {
    case Operation::add: return unless(__builtin_add_overflow(a, b, &result));
    case Operation::subtract: return unless(__builtin_sub_overflow(a, b, &result));
    case Operation::multiply: return unless(__builtin_mul_overflow(a, b, &result));
    case Operation::floor_divide: return b > 0 ? std::optional(a / b - (a % b < 0)) : std::nullopt;
    case Operation::minimum: return std::min(a, b);
    case Operation::maximum: return std::max(a, b);
    case Operation::broadcast: return a == 1 ? b : a;
    default: return std::nullopt;
  }
}

std::int64_t as_integer(const Attribute::Value& value) {
  if (const bool* flag = std::get_if<bool>(&value)) return *flag;
  const auto* integer = std::get_if<std::int64_t>(&value);
  return integer != nullptr ? *integer : 0;
}

Typing find_typing(const Schema& schema, std::span<const DType> inputs) {
  Typing typing{find_variable(schema, inputs), {}};
  for (const Schema::Port& output : schema.outputs)
    typing.outputs.push_back(output.rule.dtype.value_or(typing.variable));
  return typing;
}

Measures measure(const Schema& schema, std::span<const TensorType> inputs, const Values& values) {
  detail::SmallVector<DType, 4> dtypes;
  for (const TensorType& input : inputs) dtypes.push_back(input.dtype);
  Measures measures{find_variable(schema, dtypes), {}, Integers(schema.slots)};
  for (const TensorType& input : inputs) detail::byte_count(input.shape, input.dtype);
  std::ranges::transform(values, measures.integers.begin(), as_integer);

  Inference inference(schema, {schema, nullptr}, inputs, measures.integers);
  for (std::size_t output = 0; output < schema.outputs.size(); ++output) {
    const DType dtype = schema.outputs[output].rule.dtype.value_or(measures.variable);
    measures.outputs.push_back({dtype, inference.output_shape(output)});
    detail::byte_count(measures.outputs.back().shape, dtype);
  }
  inference.evaluate(schema.late_scalars);
  return measures;
}

std::int64_t evaluate(const Schema& schema, const Rule& rule, const Measures& measures) {
  return Arithmetic(schema, nullptr).evaluate(rule, measures.integers);
}

ShapeProgram trace_shapes(const Schema& schema, std::span<const int> ranks) {
  require_count(schema, ranks.size());
  ShapeProgram program;
  const Arithmetic arithmetic(schema, &program);
  Integers slots(schema.slots);
  for (std::int64_t index = 0; index < std::ssize(schema.attributes); ++index) {
    if (schema.attributes[index].type != Attribute::Type::real)
      slots[index] = arithmetic.step(Operation::attribute, index);
  }
  std::vector<TensorType> inputs(ranks.size());
  for (std::int64_t input = 0; input < std::ssize(ranks); ++input) {
    for (int axis = 0; axis < ranks[input]; ++axis)
      inputs[input].shape.push_back(arithmetic.step(Operation::extent, input, axis));
  }
  Inference inference(schema, arithmetic, inputs, slots);
  for (std::size_t output = 0; output < schema.outputs.size(); ++output) {
    const Shape shape = inference.output_shape(output);
    program.outputs.emplace_back(shape.begin(), shape.end());
  }
  return program;
}

}  // namespace cukiln::operators
