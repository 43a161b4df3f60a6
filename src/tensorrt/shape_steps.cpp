#include "tensorrt/shape_steps.hpp"

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::tensorrt {
namespace {

using Kind = ShapeSteps::Kind;
using Operation = operators::ShapeProgram::Operation;
using Position = std::int64_t;

constexpr std::size_t most_axes = 8;

Kind kind_of(Operation operation) {
  switch (operation) {
    case Operation::add: return Kind::sum;
    case Operation::subtract: return Kind::difference;
    case Operation::multiply: return Kind::product;
    case Operation::floor_divide: return Kind::floor_quotient;
    case Operation::minimum: return Kind::minimum;
    case Operation::maximum: return Kind::maximum;
    default: throw Error("a node's shapes have a step that TensorRT lacks");
  }
}

class Writer {
 public:
  explicit Writer(std::vector<ShapeSteps::Step>& steps) : steps_(steps) {}

  Position constant(std::int64_t value) { return add({Kind::constant, value}); }

  Position extent(std::span<const KnownExtents> inputs, std::int64_t input, std::int64_t axis) {
    const std::optional<std::int64_t> value = inputs[input].at(axis);
    return value ? constant(*value) : add({Kind::extent, input, axis});
  }

  Position apply(Operation operation, Position a, Position b) {
    if (operation == Operation::floor_divide && known(b).value_or(1) <= 0) {
      fail<ArgumentError>("the rule for an output's extent divides by {}", *known(b));
    }
    if (!known(a) || !known(b)) return add({kind_of(operation), a, b});
    if (const auto value = operators::compute(operation, *known(a), *known(b)))
      return constant(*value);
    throw ArgumentError("an output's extent does not fit in 64 bits");
  }

  Position broadcast(Position a, Position b) {
    if (known(a)) return known(a) == 1 ? b : a;
    if (known(b)) return known(b) == 1 ? a : b;
    // The larger, unless one is 0. It never falls as they rise, so its bounds stay tight.
    const Position larger = apply(Operation::maximum, a, b);
    const Position smaller = apply(Operation::minimum, a, b);
    return apply(Operation::multiply, larger, apply(Operation::minimum, smaller, constant(1)));
  }

 private:
  Position add(const ShapeSteps::Step& step) {
    steps_.push_back(step);
    return std::ssize(steps_) - 1;
  }

  std::optional<std::int64_t> known(Position at) const {
    return steps_[at].kind == Kind::constant ? std::optional(steps_[at].a) : std::nullopt;
  }

  std::vector<ShapeSteps::Step>& steps_;
};

}  // namespace

ShapeSteps translate(const operators::ShapeProgram& program, std::span<const KnownExtents> inputs) {
  ShapeSteps result;
  Writer writer(result.steps);
  std::vector<Position> written;
  const auto write = [&](const operators::ShapeProgram::Step& step) {
    switch (step.operation) {
      case Operation::constant: return writer.constant(step.a);
      case Operation::extent: return writer.extent(inputs, step.a, step.b);
      case Operation::broadcast: return writer.broadcast(written[step.a], written[step.b]);
      default: return writer.apply(step.operation, written.at(step.a), written.at(step.b));
    }
  };
  written.reserve(program.steps.size());
  for (const auto& step : program.steps) written.push_back(write(step));

  result.outputs = program.outputs;
  for (auto& output : result.outputs) {
    if (output.size() > most_axes) {
      fail<ArgumentError>("an output has {} axes, and TensorRT allows {}", output.size(),
                          most_axes);
    }
    for (Position& axis : output) axis = written[axis];
  }
  return result;
}

}  // namespace cukiln::tensorrt
