#include "ptx/scopes.hpp"

#include <charconv>
#include <span>

#include "support/format.hpp"

namespace cukiln::ptx {

void Scopes::open() {
  Scope& scope = scopes_.emplace_back();
  scope.first_instruction = function_.instructions.size();
  scope.first_label_list = function_.label_lists.size();
}

void Scopes::close() {
  const Scope& scope = scopes_.back();
  const auto resolve = [&](std::vector<Operand>& operands) {
    for (Operand& operand : operands) {
      if (operand.kind != Operand::Kind::unresolved) continue;
      const auto found = scope.names.find(operand.name);
      if (found != scope.names.end()) operand = found->second;
    }
  };
  for (auto& instruction : std::span(function_.instructions).subspan(scope.first_instruction)) {
    resolve(instruction.operands);
  }
  for (auto& list : std::span(function_.label_lists).subspan(scope.first_label_list)) resolve(list);
  scopes_.pop_back();
}

void Scopes::declare(const Token& name, Operand meaning) {
  if (!scopes_.back().names.emplace(name.text, std::move(meaning)).second) {
    reject(name.line, format("'{}' is declared twice", name.text));
  }
}

void Scopes::declare_registers(const Token& name, std::optional<std::uint64_t> count, Type type,
                               unsigned width) {
  // Instructions only ever move a 128-bit register, so it can be a vector of its halves.
  if (type.bits == 128) return declare_registers(name, count, b64, 2);
  auto& table = count ? scopes_.back().ranges : scopes_.back().unused_registers;
  if (!table.emplace(name.text, Range{count.value_or(1), type, width}).second) {
    reject(name.line, format("'{}' is declared twice", name.text));
  }
}

std::optional<Operand> Scopes::find(std::string_view name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->names.find(name); found != scope->names.end()) {
      if (found->second.kind == Operand::Kind::label) break;
      return found->second;
    }
    if (const Range* range = range_of(*scope, name)) {
      return scope->names[name] = new_register(*range);
    }
  }
  return std::nullopt;
}

const Scopes::Range* Scopes::range_of(const Scope& scope, std::string_view name) {
  const auto single = scope.unused_registers.find(name);
  if (single != scope.unused_registers.end()) return &single->second;

  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  const auto range = scope.ranges.find(name.substr(0, digits));
  if (range == scope.ranges.end()) return nullptr;
  std::uint64_t number = 0;
  const bool numbered =
      std::from_chars(name.begin() + digits, name.end(), number).ec == std::errc{};
  return numbered && number < range->second.count ? &range->second : nullptr;
}

Operand Scopes::new_register(const Range& range) {
  Operand vector{.kind = Operand::Kind::vector};
  for (unsigned i = 0; i < range.width; ++i) {
    const auto index = static_cast<std::uint32_t>(function_.registers.size());
    function_.registers.push_back(range.type);
    vector.elements.push_back({.kind = Operand::Kind::reg, .index = index});
  }
  return range.width == 1 ? vector.elements[0] : vector;
}

}  // namespace cukiln::ptx
