#include "compiler/ptx_symbols.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "compiler/tokens.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

/// A line at the margin without its linkage, such as ".entry k(".
std::string_view without_linkage(std::string_view line) {
  for (const std::string_view linkage : {".visible ", ".weak ", ".common "}) {
    if (line.starts_with(linkage)) line.remove_prefix(linkage.size());
  }
  return line;
}

std::optional<std::string_view> entry_begun_by(std::string_view line) {
  constexpr std::string_view keyword = ".entry ";
  if (!line.starts_with(keyword)) return std::nullopt;
  line.remove_prefix(keyword.size());
  return trim(line.substr(0, line.find('(')));
}

struct Definition {
  std::string_view symbol;
  bool is_constant;
  std::vector<std::string_view> addresses;  ///< The symbols in its initialiser.
};

std::vector<std::string_view> identifiers_in(std::string_view text) {
  std::vector<std::string_view> identifiers;
  for (const Token& token : tokenize(text)) {
    if (token.is_identifier()) identifiers.push_back(token.text);
  }
  return identifiers;
}

/// Reads ".global .align 4 .b8 table[12] = {1, 2};".
std::optional<Definition> variable_defined_by(std::string_view line) {
  const bool is_constant = line.starts_with(".const ");
  if (!is_constant && !line.starts_with(".global ")) return std::nullopt;
  const std::size_t end = std::min(line.find_first_of("[=;"), line.size());
  const std::string_view head = trim(line.substr(0, end));
  return Definition{head.substr(head.rfind(' ') + 1), is_constant,
                    identifiers_in(line.substr(end))};
}

bool is_users(std::string_view symbol) {
  constexpr std::string_view virtual_table = "_ZT";
  return !symbol.starts_with('$') && !symbol.starts_with("__unnamed") &&
         !symbol.starts_with("__cudart_") && !symbol.starts_with(virtual_table);
}

}  // namespace

std::vector<std::string> entry_symbols(std::string_view ptx) {
  std::vector<std::string> symbols;
  for (const std::string_view line : split(ptx, '\n')) {
    const auto symbol = entry_begun_by(without_linkage(line));
    if (symbol && std::ranges::count(symbols, *symbol) == 0) symbols.emplace_back(*symbol);
  }
  return symbols;
}

std::vector<UsedVariable> variables_used(std::string_view ptx, std::string_view entry) {
  std::vector<Definition> definitions;
  std::set<std::string_view> mentioned;
  bool is_reachable = false;
  for (std::string_view line : split(ptx, '\n')) {
    line = without_linkage(line);
    if (auto definition = variable_defined_by(line)) {
      definitions.push_back(std::move(*definition));
    } else if (const auto symbol = entry_begun_by(line)) {
      is_reachable = symbol == entry;
    } else if (line.starts_with(".func") || line.starts_with(".section")) {
      is_reachable = line.starts_with(".func");
    } else if (is_reachable) {
      // Only operands count: a part of an opcode, such as "global", may be a variable's name too.
      const std::size_t operands = std::min(line.find_first_of(",["), line.size());
      for (const auto name : identifiers_in(line.substr(operands))) mentioned.insert(name);
    }
  }
  // A variable can also be reached through another's initialiser, which always comes after it.
  std::vector<UsedVariable> used;
  for (auto definition = definitions.rbegin(); definition != definitions.rend(); ++definition) {
    const auto& [symbol, is_constant, addresses] = *definition;
    if (!mentioned.contains(symbol)) continue;
    mentioned.insert(addresses.begin(), addresses.end());
    const bool points_to_variable = std::ranges::any_of(addresses, [&](std::string_view target) {
      return is_users(target) && std::ranges::count(definitions, target, &Definition::symbol) != 0;
    });
    if (is_users(symbol) && (addresses.empty() || points_to_variable)) {
      used.push_back({std::string(symbol), is_constant, points_to_variable});
    }
  }
  return used;
}

}  // namespace cukiln::compiler
