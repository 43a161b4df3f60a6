#include "compiler/probe.hpp"

#include <charconv>

#include "compiler/spelling.hpp"
#include "compiler/stand_ins.hpp"
#include "support/format.hpp"

namespace cukiln::compiler {
namespace {

struct Fact {
  std::string spelling;
  BaseFacts base;
};

std::optional<std::vector<Fact>> read_facts(std::string_view symbol) {
  const auto probe = spell_function(symbol);
  if (!probe) return std::nullopt;
  const auto list = template_arguments(probe->name);
  if (list.size() != 1) return std::nullopt;
  std::vector<Fact> facts;
  for (const std::string& fact : template_arguments(list[0])) {
    const auto fields = template_arguments(fact);
    if (fields.size() != 4) return std::nullopt;
    const auto number = [&](int i) {
      std::uint32_t value = 0;
      std::from_chars(fields[i].data(), fields[i].data() + fields[i].size(), value);
      return value;
    };
    facts.push_back({fields[0], {fields[1], number(2), number(3)}});
  }
  return facts;
}

}  // namespace

std::string probe_text() {
  // The blank line ends a last line that has no line break, or a backslash before it.
  return format("\n\n#line 1 \"__cukiln_probe\"\n{}", *built_in_header("cukiln/probe.h"));
}

std::string kernel_probe(std::string_view address) {
  return format("&__cukiln_probe<__cukiln_kernel<decltype({})>::__type>", address);
}

std::optional<std::vector<Parameter>> read_kernel_probe(std::string_view symbol) {
  const auto facts = read_facts(symbol);
  if (!facts) return std::nullopt;
  std::vector<Parameter> parameters;
  for (const auto& [spelling, base] : *facts)
    parameters.push_back({"", parameter_type(spelling, base)});
  return parameters;
}

std::string variable_probe(std::string_view name) {
  return format("&__cukiln_probe<__cukiln_variable<decltype({})>::__type>", name);
}

std::optional<Variable> read_variable_probe(std::string_view symbol) {
  const auto facts = read_facts(symbol);
  if (!facts || facts->size() != 1) return std::nullopt;
  return variable_of_type(facts->front().spelling, facts->front().base);
}

}  // namespace cukiln::compiler
