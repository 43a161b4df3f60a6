#include "compiler/types.hpp"

#include "compiler/spelling.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

std::string declaration_of(const Parameter& parameter) {
  std::string text = parameter.type.spelling;
  if (parameter.name.empty()) return text;
  // The name of a pointer to an array or a function goes inside it: "float (*rows)[3]".
  const std::size_t inside = std::min(text.find(")["), text.find(")("));
  if (inside == std::string::npos || text.ends_with('>')) return text + ' ' + parameter.name;
  return text.insert(inside, parameter.name);
}

}  // namespace

std::string Signature::text() const {
  if (!parameters) return name + "(...)";
  std::vector<std::string> declarations;
  for (const Parameter& parameter : *parameters) declarations.push_back(declaration_of(parameter));
  return format("{}({})", name, join(declarations, ", "));
}

Signature signature_from_symbol(std::string_view symbol) {
  Signature signature{std::string(symbol), std::string(symbol), std::nullopt};
  if (const auto function = spell_function(symbol)) {
    signature.name = function->name;
    signature.parameters.emplace();
    for (const std::string& spelling : function->parameters) {
      signature.parameters->push_back({"", parameter_type(spelling, std::nullopt)});
    }
  }
  return signature;
}

std::string variable_symbol(std::string_view name) {
  if (name.starts_with("::")) name.remove_prefix(2);
  if (!contains(name, "::")) return std::string(name);
  std::string symbol = "_ZN";
  for (const std::string_view part : split(name, ':')) {
    if (!part.empty()) symbol += format("{}{}", part.size(), part);
  }
  return symbol + 'E';
}

}  // namespace cukiln::compiler
