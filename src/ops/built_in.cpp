#include "ops/built_in.hpp"

#include "support/format.hpp"

namespace cukiln {
namespace {

Op define_gelu(bool has_bias, ops::Approximate approximate) {
  const std::string form = approximate == ops::Approximate::tanh ? "gelu_tanh" : "gelu";
  const std::string_view operand = has_bias ? "x + bias" : "x";
  ElementwiseDefinition definition{.name = has_bias ? "bias_" + form : form,
                                   .expression = format("cukiln::{}<Stored>({})", form, operand),
                                   .preamble = "#include \"cukiln/op/gelu.cuh\""};
  if (has_bias) definition.inputs.emplace_back("bias");
  for (const std::string& input : definition.inputs)
    definition.derivatives.emplace_back(input, format("cukiln::{}_slope({})", form, operand));
  return Op::elementwise(definition);
}

}  // namespace

// These are never destroyed, since an engine may hold them until the process ends.

const Op& operators::gelu(bool has_bias, ops::Approximate approximate) {
  using enum ops::Approximate;
  static const auto& all = *new std::array{define_gelu(false, none), define_gelu(false, tanh),
                                           define_gelu(true, none), define_gelu(true, tanh)};
  return all[(has_bias ? 2 : 0) + (approximate == tanh ? 1 : 0)];
}

const Op& operators::add_scalar() {
  static const auto& op = *new Op(Op::elementwise({.name = "add_scalar",
                                                   .expression = "x + scalar",
                                                   .attributes = {{"scalar"}},
                                                   .derivatives = {{"x", "1"}}}));
  return op;
}

bool operators::is_built_in(std::string_view name) {
  if (name.ends_with("_backward")) name = name.substr(0, name.rfind('_'));
  if (name.starts_with("bias_")) name = name.substr(name.find('_') + 1);
  return name == "gelu" || name == "gelu_tanh" || name == "add_scalar";
}

Array ops::gelu(const Array& x, const std::optional<Array>& bias, Approximate approximate) {
  const Op& op = operators::gelu(bias.has_value(), approximate);
  return (bias ? op({x, *bias}) : op({x})).front();
}

Array ops::add_scalar(const Array& x, double scalar) {
  return operators::add_scalar()({x}, {{"scalar", scalar}}).front();
}

}  // namespace cukiln
