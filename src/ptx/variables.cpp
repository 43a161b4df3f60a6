#include "ptx/variables.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "ptx/operands.hpp"
#include "support/format.hpp"

namespace cukiln::ptx {
namespace {

constexpr std::uint64_t max_variable_bytes = 1ULL << 40;
constexpr std::uint64_t max_alignment = 1U << 16;

Initializer parse_element(Lexer& lexer, Scopes* scopes) {
  Initializer element;
  const auto parse_value = [&] {
    element.generic = lexer.accept("generic");
    element.value = parse_operand(lexer, scopes);
  };
  parse_value();
  if (element.value.kind == Operand::Kind::integer && lexer.accept("(")) {
    element.mask = element.value.value;
    parse_value();
    lexer.expect(")");
  }
  return element;
}

/// Parses the value that starts at `offset`, and returns where it ends. `strides` holds the bytes
/// between neighbours at each remaining level of braces.
std::uint64_t parse_initializer(Lexer& lexer, Scopes* scopes, Variable& variable,
                                std::uint64_t offset, std::span<const std::uint64_t> strides) {
  if (strides.empty() || !lexer.accept("{")) {
    variable.initializers.push_back(parse_element(lexer, scopes));
    variable.initializers.back().offset = offset;
    return offset + variable.type.bytes();
  }
  if (lexer.accept("}")) return offset;
  do {
    const std::uint64_t stride = lexer.at("{") ? strides[0] : 0;
    const std::uint64_t end =
        parse_initializer(lexer, scopes, variable, offset, strides.subspan(1));
    offset = std::max(end, offset + stride);
    if (offset > max_variable_bytes) reject(variable.line, "the initial value is too large");
  } while (lexer.accept(","));
  lexer.expect("}");
  return offset;
}

}  // namespace

Specifiers parse_specifiers(Lexer& lexer) {
  Specifiers specifiers;
  std::optional<Type> type;
  bool describes_pointee = false;
  while (lexer.at(Token::Kind::directive)) {
    const Token token = lexer.next();
    const std::string_view word = token.text.substr(1);
    if (word == "align") {
      const std::uint64_t alignment = parse_integer(lexer, max_alignment);
      if (!std::has_single_bit(alignment)) reject(token.line, "an alignment must be a power of 2");
      if (!describes_pointee) specifiers.alignment = alignment;
    } else if (word == "v2" || word == "v4") {
      specifiers.width = word[1] - '0';
    } else if (word == "attribute") {
      // All memory is as good as managed.
      for (const char* text : {"(", ".managed", ")"}) lexer.expect(text);
    } else if (word == "ptr") {
      describes_pointee = true;
    } else if (!type && type_named(word)) {
      type = type_named(word);
    } else if (!describes_pointee || !space_named(word)) {
      reject(token.line, format("unexpected '{}' in a declaration", token.text));
    }
  }
  if (!type) lexer.expected("a type");
  specifiers.type = *type;
  specifiers.alignment = std::max(specifiers.alignment, type->bytes() * specifiers.width);
  return specifiers;
}

Variable parse_variable(Lexer& lexer, Scopes* scopes, Space space, const Specifiers& specifiers) {
  Variable variable;
  variable.line = lexer.peek().line;
  variable.name = lexer.expect(Token::Kind::name, "a name");
  variable.space = space;
  variable.type = specifiers.type;
  variable.alignment = specifiers.alignment;

  std::vector<std::uint64_t> extents;
  while (lexer.accept("[")) {
    if (extents.size() == max_nesting)
      reject(variable.line,
             format("an array has too many dimensions: the limit is {}", max_nesting));
    extents.push_back(lexer.at("]") ? 0 : parse_integer(lexer, max_variable_bytes));
    lexer.expect("]");
  }
  if (specifiers.width > 1) extents.push_back(specifiers.width);

  std::vector<std::uint64_t> strides(extents.size());
  variable.size = variable.type.bytes();
  for (std::size_t i = extents.size(); i-- > 0;) {
    strides[i] = variable.size;
    if (extents[i] != 0 && variable.size > max_variable_bytes / extents[i]) {
      reject(variable.line, format("'{}' is too large", variable.name));
    }
    variable.size *= extents[i];
  }

  if (!lexer.accept("=")) return variable;
  if (space != Space::global && space != Space::constant) {
    reject(variable.line, "only .global and .const variables can have initial values");
  }
  const std::uint64_t end = parse_initializer(lexer, scopes, variable, 0, strides);
  if (variable.size == 0 && strides[0] != 0) {
    variable.size = (end + strides[0] - 1) / strides[0] * strides[0];  // `name[]` fits its value.
  }
  if (end > variable.size) {
    reject(variable.line, format("'{}' has too many initial values", variable.name));
  }
  return variable;
}

}  // namespace cukiln::ptx
