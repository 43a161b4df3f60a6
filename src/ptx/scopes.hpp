#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::ptx {

/// The names in sight while one function is parsed. The text they point into must outlive this.
class Scopes {
 public:
  explicit Scopes(Function& function) : function_(function), scopes_(1) {}

  void open();

  /// Ends the innermost scope, and resolves the earlier uses of its labels.
  void close();

  /// Gives `name` a meaning in the innermost scope.
  void declare(const Token& name, Operand meaning);

  /// Declares `name`, or with a count `name0`, `name1` and so on, each of `width` elements.
  void declare_registers(const Token& name, std::optional<std::uint64_t> count, Type type,
                         unsigned width);

  /// What `name` means here. Registers are numbered on first use, so a huge range costs nothing.
  /// Labels are left to `close`, since one hides an outer label even before its own declaration.
  std::optional<Operand> find(std::string_view name);

 private:
  struct Range {
    std::uint64_t count;
    Type type;
    unsigned width;
  };

  struct Scope {
    std::unordered_map<std::string_view, Operand> names;
    std::unordered_map<std::string_view, Range> unused_registers;
    std::unordered_map<std::string_view, Range> ranges;
    std::size_t first_instruction = 0;
    std::size_t first_label_list = 0;
  };

  static const Range* range_of(const Scope& scope, std::string_view name);
  Operand new_register(const Range& range);

  Function& function_;
  std::vector<Scope> scopes_;
};

}  // namespace cukiln::ptx
