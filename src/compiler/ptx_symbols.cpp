#include "compiler/ptx_symbols.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ptx/outline.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

using ptx::Declaration;

Definition::Binding binding_of(ptx::Linkage linkage) {
  if (linkage == ptx::Linkage::local) return Definition::Binding::local;
  return linkage == ptx::Linkage::visible ? Definition::Binding::strong : Definition::Binding::weak;
}

bool is_users(std::string_view symbol) {
  constexpr std::string_view virtual_table = "_ZT";
  return !symbol.starts_with('$') && !symbol.starts_with("__unnamed") &&
         !symbol.starts_with("__cudart_") && !symbol.starts_with(virtual_table);
}

}  // namespace

std::vector<Definition> definitions_in_ptx(std::string_view ptx) {
  std::vector<Definition> found;
  for (const Declaration& declaration : ptx::outline(ptx).declarations) {
    if (!declaration.is_definition) continue;
    found.push_back({std::string(declaration.name), binding_of(declaration.linkage),
                     declaration.kind == Declaration::Kind::kernel, declaration.space == ".const"});
  }
  return found;
}

std::vector<std::string> entry_symbols(std::string_view ptx) {
  std::vector<std::string> symbols;
  std::set<std::string_view> seen;
  // Every compile comes here, so this only glances at each line, as NVRTC lays them out.
  for (std::string_view line : split(ptx, '\n')) {
    for (const std::string_view linkage : {".visible ", ".weak "}) {
      if (line.starts_with(linkage)) line.remove_prefix(linkage.size());
    }
    constexpr std::string_view keyword = ".entry ";
    if (!line.starts_with(keyword)) continue;
    const std::string_view symbol = trim(line.substr(0, line.find('(')).substr(keyword.size()));
    if (seen.insert(symbol).second) symbols.emplace_back(symbol);
  }
  return symbols;
}

std::vector<UsedVariable> variables_used(std::string_view ptx, std::string_view entry) {
  const ptx::Outline outline = ptx::outline(ptx);
  std::map<std::string_view, const Declaration*> variables;
  std::vector<std::string_view> mentioned;
  for (const Declaration& declaration : outline.declarations) {
    if (declaration.kind == Declaration::Kind::function || declaration.name == entry) {
      std::ranges::copy(declaration.mentions, std::back_inserter(mentioned));
    } else if (declaration.is_definition &&
               (declaration.space == ".global" || declaration.space == ".const")) {
      variables.emplace(declaration.name, &declaration);
    }
  }
  const auto is_users_variable = [&](std::string_view name) {
    return is_users(name) && variables.contains(name);
  };
  std::vector<UsedVariable> used;
  std::set<std::string_view> seen;
  for (std::size_t next = 0; next != mentioned.size();) {
    const std::string_view symbol = mentioned[next++];
    if (!variables.contains(symbol) || !seen.insert(symbol).second) continue;
    const Declaration& variable = *variables.at(symbol);
    // A variable can also be reached through another's initialiser.
    const std::vector<std::string_view>& addresses = variable.mentions;
    std::ranges::copy(addresses, std::back_inserter(mentioned));
    const bool points_to_variable = std::ranges::any_of(addresses, is_users_variable);
    if (is_users(symbol) && (addresses.empty() || points_to_variable)) {
      used.push_back({std::string(symbol), variable.space == ".const", points_to_variable});
    }
  }
  return used;
}

}  // namespace cukiln::compiler
