#include "ops/code.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::operators {
namespace {

using Kind = Schema::Meaning::Kind;

std::string list_names(const Schema& schema) {
  std::vector<std::string_view> names;
  names.reserve(schema.meanings.size());
  for (const auto& [name, meaning] : schema.meanings) names.push_back(name);
  return join(names, ", ");
}

void require_fit(const Schema& schema, const Parameter& parameter) {
  const auto refuse = [&](std::string_view reason) {
    fail<ArgumentError>("{}: the kernel's parameter {} {}.", schema.name, parameter.name, reason);
  };
  const auto found = schema.meanings.find(parameter.name);
  if (found == schema.meanings.end()) {
    refuse(
        format("has nothing of that name to fill it. There are {}. Rename it, or add it to "
               "attributes or scalars",
               list_names(schema)));
  }
  const Schema::Meaning meaning = found->second;
  const bool is_tensor = meaning.kind == Kind::input || meaning.kind == Kind::output;
  if (is_tensor != (parameter.kind == Parameter::Kind::pointer)) {
    refuse(is_tensor ? "must be a pointer, since it is a tensor"
                     : "is a pointer, but that name is a number's");
  }
  const bool is_inexact = parameter.dtype.kind == DType::Kind::real || parameter.dtype == bfloat16;
  if (meaning.kind == Kind::attribute && !is_inexact &&
      schema.attributes[meaning.index].type == Attribute::Type::real) {
    refuse(format("is {}, but the attribute is a float", parameter.dtype.name()));
  }
}

}  // namespace

void require_fit(const Schema& schema, const Code& code) {
  const auto walks = std::ranges::count(code.parameters, Parameter::Kind::walk, &Parameter::kind);
  if (walks != (schema.broadcasts ? 1 : 0)) {
    fail<ArgumentError>("{}: an elementwise kernel takes one walk, and any other none.",
                        schema.name);
  }
  for (const Parameter& parameter : code.parameters) {
    if (parameter.kind != Parameter::Kind::walk) require_fit(schema, parameter);
  }
  for (const std::string& output : schema.output_names) {
    if (std::ranges::count(code.parameters, output, &Parameter::name) != 0) continue;
    fail<ArgumentError>("{}: the kernel has no parameter {}, so it cannot write that output.",
                        schema.name, output);
  }
}

DType pointee(const Schema& schema, Schema::Meaning meaning, DType variable) {
  const auto& ports = meaning.kind == Kind::input ? schema.inputs : schema.outputs;
  return ports[meaning.index].rule.dtype.value_or(variable);
}

}  // namespace cukiln::operators
