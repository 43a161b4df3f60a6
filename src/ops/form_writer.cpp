#include <algorithm>

#include "cukiln/error.hpp"
#include "ops/form.hpp"
#include "ops/limits.hpp"
#include "ops/op_state.hpp"
#include "support/format.hpp"
#include "support/sha256.hpp"
#include "support/strings.hpp"

namespace cukiln::operators {
namespace {

std::string describe_rules(const Schema& schema, std::span<const DType> dtypes) {
  std::string text = format("operator {}\n", schema.name);
  if (schema.broadcasts) text += "elementwise\n";
  for (const DType dtype : dtypes) text += format("dtype {}\n", dtype.name());
  for (const auto& [name, type, usual] : schema.attributes)
    text +=
        format("attribute {} {}{}\n", name, type_name(type), usual ? " " + to_text(*usual) : "");
  for (std::size_t i = 0; i < schema.inputs.size(); ++i)
    text += format("input {} {}\n", schema.input_names[i], schema.inputs[i].rule.text);
  for (std::size_t i = 0; i < schema.outputs.size(); ++i) {
    text += format("output {} {}\n", schema.output_names[i], schema.outputs[i].rule.text);
    if (schema.outputs[i].is_zeroed) text += format("zeroed {}\n", schema.output_names[i]);
  }
  if (schema.broadcasts) return text;
  for (const auto* scalars : {&schema.early_scalars, &schema.late_scalars}) {
    for (const Schema::Scalar& scalar : *scalars)
      text += format("scalar {} {}\n", scalar.name, scalar.rule.text);
  }
  for (const Rule& rule : schema.threads) text += format("threads {}\n", rule.text);
  for (const Rule& rule : schema.grid) text += format("grid {}\n", rule.text);
  for (const Rule& rule : schema.block) text += format("block {}\n", rule.text);
  return text + format("shared_bytes {}\n", schema.shared_bytes.text);
}

std::string describe_code(const Code& code) {
  std::string text =
      format("kernel {} {} {}\n", code.variable.name(), code.capability, code.symbol);
  for (const auto& [kind, name, alignment, dtype] : code.parameters) {
    text += kind == Parameter::Kind::pointer  ? format("pointer {} {}\n", name, alignment)
            : kind == Parameter::Kind::number ? format("number {} {}\n", name, dtype.name())
                                              : format("walk {}\n", code.threads);
  }
  // Comments are the only place for a user's own bytes, and a model's strings are safest in ASCII.
  std::vector<std::string> lines;
  for (const std::string_view line : split(code.image, '\n')) {
    std::string plain(trim(line));
    std::erase_if(plain, [](char c) { return c != '\t' && (c < ' ' || c > '~'); });
    if (!plain.empty()) lines.push_back(std::move(plain));
  }
  return text + format("ptx {}\n{}\n", lines.size(), join(lines, "\n"));
}

const Op* backward_of(const Op& op) {
  const std::optional<Op>& backward = op.backward();
  return backward ? &*backward : nullptr;
}

}  // namespace

std::string write_form(const Op& op, std::optional<DType> dtype, bool with_backward) {
  std::string text = format("{}{}\n", form_magic, form_version);
  for (const Op* part = &op; part != nullptr; part = with_backward ? backward_of(*part) : nullptr) {
    std::vector<DType> dtypes = part->dtypes();
    if (dtype && (part == &op || std::ranges::count(dtypes, *dtype) != 0)) dtypes = {*dtype};
    text += describe_rules(part->state()->schema, dtypes);
    for (const DType variable : dtypes) text += describe_code(part->state()->portable(variable));
  }
  text += format("{}{}\n", digest_field, sha256(text));
  if (text.size() > most::form_bytes) {
    fail<ArgumentError>("{} takes {} bytes when serialised, and may take {}.", op.name(),
                        text.size(), most::form_bytes);
  }
  return text;
}

std::string write_rules(const Op& op) {
  std::string text;
  for (const Op* part = &op; part != nullptr; part = backward_of(*part))
    text += describe_rules(part->state()->schema, part->dtypes());
  return text;
}

std::string write_signature(const Op& op) {
  const Schema& schema = op.state()->schema;
  std::vector<std::string> given, made;
  for (std::size_t i = 0; i < schema.inputs.size(); ++i)
    given.push_back(format("{}: {}", schema.input_names[i], schema.inputs[i].rule.text));
  if (!schema.attributes.empty()) given.emplace_back("*");
  for (const auto& [name, type, usual] : schema.attributes)
    given.push_back(
        format("{}: {}{}", name, type_name(type), usual ? " = " + to_text(*usual) : ""));
  for (std::size_t i = 0; i < schema.outputs.size(); ++i)
    made.push_back(format("{}: {}", schema.output_names[i], schema.outputs[i].rule.text));
  return format("{}({}) -> ({})", schema.name, join(given, ", "), join(made, ", "));
}

}  // namespace cukiln::operators
