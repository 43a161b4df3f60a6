#include "compiler/link_checks.hpp"

#include <map>
#include <set>

#include "compiler/spelling.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::compiler {
namespace {

/// The symbol stays, since it is what another language has to spell.
std::string spell(std::string_view symbol) {
  const auto spelling = demangle(symbol);
  return spelling ? format("{} ({})", *spelling, symbol) : std::string(symbol);
}

}  // namespace

std::vector<std::string> check_definitions(std::span<const InputDefinitions> inputs) {
  using Binding = Definition::Binding;
  std::map<std::string_view, std::string_view> strong;
  std::map<std::string_view, bool> is_local;
  std::set<std::string> ambiguous;
  for (const auto& [input, definitions] : inputs) {
    for (const Definition& definition : definitions) {
      const std::string& symbol = definition.symbol;
      const auto [earlier, is_first] =
          is_local.emplace(symbol, definition.binding == Binding::local);
      if (!is_first && (earlier->second || definition.binding == Binding::local))
        ambiguous.insert(symbol);
      if (definition.binding != Binding::strong || strong.emplace(symbol, input).second) continue;
      fail<CompileError>(
          "{} is defined twice, in {} and in {}. Keep one definition, or make it inline or static.",
          spell(symbol), strong.at(symbol), input);
    }
  }
  return {ambiguous.begin(), ambiguous.end()};
}

void refuse_undefined(std::span<const ptx::Undefined> symbols) {
  std::set<std::string> lines;
  for (const auto& [symbol, input] : symbols) {
    lines.insert(format("{} needs {}, which no input defines.", input, spell(symbol)));
  }
  fail<CompileError>(
      "{}\nAdd the input that does. A function of CUDA C++ has its plain name only if it is extern "
      "\"C\".",
      join(lines, "\n"));
}

void refuse_mismatch(const ptx::Mismatch& mismatch) {
  fail<CompileError>("{} declares {} as {}, but {} defines it as {}.", mismatch.declaring_input,
                     spell(mismatch.symbol), mismatch.declared_as, mismatch.defining_input,
                     mismatch.defined_as);
}

}  // namespace cukiln::compiler
