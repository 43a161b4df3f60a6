#include "ptx/whole_program.hpp"

#include <map>
#include <set>

#include "ptx/outline.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::ptx {
namespace {

using Kind = Declaration::Kind;

/// A function that nothing reaches may call what nothing defines.
std::set<std::string_view> names_in_use(const Outline& module) {
  std::multimap<std::string_view, const Declaration*> definitions;
  std::vector<std::string_view> pending = module.aliases;
  for (const Declaration& one : module.declarations) {
    if (!one.is_definition) continue;
    definitions.emplace(one.name, &one);
    if (one.kind != Kind::function) pending.push_back(one.name);
  }
  std::set<std::string_view> used;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!used.insert(name).second) continue;
    for (auto [one, end] = definitions.equal_range(name); one != end; ++one)
      pending.insert(pending.end(), one->second->mentions.begin(), one->second->mentions.end());
  }
  return used;
}

}  // namespace

std::string as_whole_program(std::string_view linked) {
  const Outline module = outline(linked);
  const std::set<std::string_view> used = names_in_use(module);
  std::set<std::string_view> declared;
  for (const Declaration& one : module.declarations) {
    if (one.is_definition) declared.insert(one.name);
  }

  std::string heads;
  std::string variables;
  std::string bodies;
  const char* previous = nullptr;
  for (const Declaration& one : module.declarations) {
    const std::string_view text = one.statement;
    const bool is_needed =
        used.contains(one.name) && (one.is_definition || declared.insert(one.name).second);
    if (!is_needed || text.data() == previous) continue;  // Variables may share a statement.
    previous = text.data();
    if (one.kind == Kind::function && !one.body.empty()) {
      heads += format("{};\n", text.substr(0, one.body.data() - text.data()));
    }
    (one.kind == Kind::variable ? variables
     : one.body.empty()         ? heads
                                : bodies) += format("{}\n", text);
  }

  std::string whole = format(".version {}\n.target {}\n.address_size 64\n{}{}", module.version,
                             module.target, heads, variables);
  for (const std::string_view line : split(bodies, '\n')) {
    const std::string_view start = trim(line).substr(0, 5);
    if (trim(start) != ".loc") whole.append(line).append("\n");
  }
  for (const std::string_view alias : module.aliases) {
    const std::string_view rest = linked.substr(alias.data() - linked.data());
    whole += format(".alias {};\n", rest.substr(0, rest.find(';')));
  }
  return whole;
}

}  // namespace cukiln::ptx
