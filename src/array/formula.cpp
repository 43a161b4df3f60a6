#include "array/formula.hpp"

#include <algorithm>

#include "array/catalogue.hpp"
#include "array/geometry.hpp"
#include "array/promotion.hpp"
#include "cukiln/error.hpp"
#include "runtime/array.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

/// Works out each step's dtype, and writes the steps as C++.
class Formula::Typing {
 public:
  Typing(const Formula& formula, std::span<const Operand> operands, std::optional<DType> dtype)
      : steps_(formula.steps_), typed_{{formula.name_}} {
    if (dtype) steps_.back().dtype = dtype;
    const std::vector<bool> is_needed = find_needed(formula.results_);
    for (Node node = 0; std::cmp_less(node, steps_.size()); ++node) {
      const Step& step = steps_[node];
      if (!is_needed[node]) {
        values_.emplace_back();
      } else if (step.op) {
        values_.push_back(compute(node));
      } else {
        values_.push_back(fetch(node, node < formula.operands_ ? operands[node] : step.constant));
      }
    }
  }

  Typed finish(std::span<const Node> nodes, std::span<const std::optional<Array>> outs) && {
    Routine& routine = typed_.routine;
    std::vector<std::string> texts;
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      const DType own = strengthen(values_[nodes[k]].dtype);
      if (outs[k]) require_same_kind(routine.name, own, outs[k]->dtype());
      typed_.results.push_back(outs[k] ? outs[k]->dtype() : own);
      texts.push_back(stored_as(nodes[k], typed_.results[k]));
    }
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      require_number(routine.name, typed_.results[k]);
      routine.add(Parameter::of(Role::output, typed_.results[k]), format("y{}", k));
      routine.body += format("  y{} = {};\n", k, texts[k]);
    }
    routine.preamble = arithmetic_preamble(mentioned_);
    return std::move(typed_);
  }

 private:
  /// A step's 16-bit result stays a float32 for the next step, so it is rounded only once.
  struct Value {
    DType dtype = {};
    std::string name = {};  ///< Empty for a number that is still on the host.
    DType held_as = {};
    bool is_pythons = false;  ///< A number that has only a kind, or a `bool` beside such numbers.
  };

  std::vector<bool> find_needed(std::span<const Node> results) const {
    std::vector<bool> is_needed(steps_.size());
    for (const Node node : results) is_needed[node] = true;
    for (std::size_t node = steps_.size(); node-- > 0;) {
      const Step& step = steps_[node];
      for (int k = 0; is_needed[node] && step.op && k < arity_of(*step.op); ++k) {
        is_needed[step.operands[k]] = true;
      }
    }
    return is_needed;
  }

  std::string feed(Node node, DType dtype) {
    std::string name = format("x{}", typed_.feeds.size());
    typed_.feeds.push_back({node, dtype});
    typed_.routine.add(Parameter::of(Role::input, dtype), name);
    mentioned_.push_back(dtype);
    return name;
  }

  Value fetch(Node node, const Operand& operand) {
    const DType dtype = dtype_of_operand(operand);
    require_number(typed_.routine.name, dtype);
    if (operand.array != nullptr) return {dtype, feed(node, dtype), dtype};
    return {dtype, "", dtype, is_weak(dtype) || category(dtype) == 0};
  }

  std::string convert(const std::string& text, DType from, DType to) {
    mentioned_.push_back(to);
    return from == to ? text : format("{}({})", to.name(), text);
  }

  /// An expression of exactly this dtype.
  std::string stored_as(Node node, DType dtype) {
    const Value& value = values_[node];
    return value.name.empty() ? feed(node, dtype) : convert(value.name, value.held_as, dtype);
  }

  /// An expression for arithmetic in this dtype.
  std::string worked_as(Node node, DType dtype) {
    const Value& value = values_[node];
    if (value.dtype == dtype && value.held_as == working_type(dtype) && !value.name.empty()) {
      return value.name;
    }
    return convert(stored_as(node, dtype), dtype, working_type(dtype));
  }

  bool is_python_arithmetic(const Step& step) const {
    const auto operands = std::span(step.operands).first(arity_of(*step.op));
    return step.is_operator &&
           std::ranges::all_of(operands, [&](Node node) { return values_[node].is_pythons; });
  }

  std::vector<DType> operand_dtypes(const Step& step) const {
    const bool counts_booleans = is_python_arithmetic(step) && step.op != Op::bitwise_and &&
                                 step.op != Op::bitwise_or && step.op != Op::bitwise_xor;
    std::vector<DType> dtypes;
    for (const Node node : std::span(step.operands).first(arity_of(*step.op))) {
      const DType dtype = values_[node].dtype;
      dtypes.push_back(counts_booleans && category(dtype) == 0 ? DType{DType::Kind::integer, 0}
                                                               : dtype);
    }
    return dtypes;
  }

  Value compute(Node node) {
    const Step& step = steps_[node];
    const int arity = arity_of(*step.op);
    const std::vector<DType> given = operand_dtypes(step);
    const Loop loop = choose_loop(*step.op, given, step.dtype);

    Value value{step.dtype.value_or(loop.result), format("t{}", node), {}};
    if (step.is_in_place && !values_[step.operands[0]].is_pythons) {
      require_same_kind(typed_.routine.name, loop.result, given[0]);
      value.dtype = given[0];
    }
    std::string text;
    if (step.op == Op::astype) {
      value.held_as = value.dtype;
      text = stored_as(step.operands[0], value.dtype);
    } else {
      std::array<std::string, 3> texts;
      for (int k = 0; k < arity; ++k) texts[k] = worked_as(step.operands[k], loop.operands[k]);
      if (step.op == Op::power && is_integer(loop.result) &&
          values_[step.operands[1]].name.empty()) {
        typed_.feeds.back().is_integer_exponent = true;
      }
      const DType worked = working_type(loop.result);
      value.held_as = value.dtype == loop.result ? worked : value.dtype;
      text = format(fmt::runtime(loop.expression), texts[0], texts[1], texts[2]);
      if (category(worked) < 2) text = format("{}({})", worked.name(), text);
      text = convert(text, worked, value.held_as);
    }
    typed_.routine.body += format("  const {} {} = {};\n", value.held_as.name(), value.name, text);
    value.is_pythons = is_python_arithmetic(step);
    if (value.is_pythons && category(value.dtype) > 0) value.dtype.size = 0;
    return value;
  }

  std::vector<Step> steps_;
  Typed typed_;
  std::vector<Value> values_;
  std::vector<DType> mentioned_;
};

Formula::Formula(std::string name, int operands)
    : name_(std::move(name)), operands_(operands), steps_(operands) {}

Formula::Node Formula::add(const Step& step) {
  constexpr std::size_t most_steps = 20'000;
  if (steps_.size() >= most_steps) {
    fail<ArgumentError>("{} has over {} operations and operands, which is the limit. Split it.",
                        name_, most_steps);
  }
  steps_.push_back(step);
  return static_cast<Node>(steps_.size() - 1);
}

void Formula::evaluate(std::span<const Operand> operands, std::span<std::optional<Array>> results,
                       std::optional<DType> dtype) const {
  constexpr std::uint32_t absent = ~0U;
  Key key{dtype ? key_of(*dtype) : absent};
  for (const Operand& operand : operands) {
    key.push_back(key_of(dtype_of_operand(operand)) << 1 | (operand.array != nullptr));
  }
  for (const auto& out : results) key.push_back(out ? key_of(out->dtype()) : absent);
  const Typed& typed =
      typed_.get(key, [&] { return Typing(*this, operands, dtype).finish(results_, results); });

  Shape shape;
  Terms terms;
  SmallVector<Scalar, 4> scalars(typed.feeds.size());
  for (const Feed& feed : typed.feeds) {
    const Operand& operand =
        feed.node < operands_ ? operands[feed.node] : steps_[feed.node].constant;
    if (operand.array != nullptr) {
      broadcast(name_, shape, operand.array->shape());
      terms.push_back({operand.array});
      continue;
    }
    const auto* integer = std::get_if<Integer>(&operand.number);
    if (feed.is_integer_exponent && integer != nullptr && integer->negative) {
      fail<ArgumentError>("{}: an integer cannot be raised to a negative power", name_);
    }
    Scalar& scalar = scalars[terms.size()] = to_scalar(name_, operand.number, feed.dtype);
    terms.push_back({.value = &scalar});
  }

  for (const std::optional<Array>& out : results) {
    terms.push_back({out ? &*out : nullptr});
    if (!out) continue;
    require_writable(name_, *out);
    require_broadcast(name_, shape, out->shape());
    shape = out->shape();
  }
  DeviceState& device = device_of(name_, terms);
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (!results[k]) results[k] = allocate_array(device, shape, typed.results[k]);
    require_shape_of_out(name_, *results[k], shape);
    terms[typed.feeds.size() + k].array = &*results[k];
  }
  run_elementwise(typed.routine, terms, shape);
}

namespace {

const Formula& formula_for(Op op) {
  static const auto& formulas = *[] {
    auto* all = new std::array<std::optional<Formula>, op_count>;
    for (std::size_t index = 0; index < op_count; ++index) {
      const auto each = static_cast<Op>(index);
      Formula& formula = (*all)[index].emplace(name_of(each), arity_of(each));
      formula.add_result(formula.add({.op = each, .operands = {0, 1, 2}}));
    }
    return all;
  }();
  return *formulas[static_cast<std::size_t>(op)];
}

}  // namespace

Array apply(Op op, std::span<const Operand> operands, const Into& into) {
  std::optional<Array> result = into.out;
  formula_for(op).evaluate(operands, {&result, 1}, into.dtype);
  return std::move(*result);
}

}  // namespace cukiln::detail
