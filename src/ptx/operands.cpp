#include "ptx/operands.hpp"

#include "ptx/literals.hpp"
#include "support/format.hpp"

namespace cukiln::ptx {
namespace {

using Kind = Operand::Kind;

class OperandParser {
 public:
  OperandParser(Lexer& lexer, Scopes* scopes) : lexer_(lexer), scopes_(scopes) {}

  Operand operand(bool in_call) {
    if (in_call && lexer_.accept("(")) return group(Kind::list, ")");
    if (lexer_.accept("[")) return address();
    Operand first = value();
    if (!lexer_.accept("|")) return first;
    return {.kind = Kind::pair, .elements = {std::move(first), sum()}};
  }

  Operand sum() {
    Operand total = product();
    while (lexer_.at("+") || lexer_.at("-")) {
      const bool subtract = lexer_.next().text == "-";
      if (total.kind == Kind::float32 || total.kind == Kind::float64)
        reject(lexer_.peek().line, "floating-point constant expressions are not supported");
      const std::uint64_t term = integer(product());
      total.value += subtract ? -term : term;
    }
    return total;
  }

  std::uint64_t integer(const Operand& operand) const {
    if (operand.kind != Kind::integer) reject(lexer_.peek().line, "expected an integer constant");
    return operand.value;
  }

 private:
  Operand value() { return lexer_.accept("{") ? group(Kind::vector, "}") : sum(); }

  Operand group(Kind kind, std::string_view closing) {
    Operand result{.kind = kind};
    if (lexer_.accept(closing)) return result;
    do {
      result.elements.push_back(sum());
    } while (lexer_.accept(","));
    lexer_.expect(closing);
    return result;
  }

  Operand address() {
    Operand result{.kind = Kind::address, .elements = {sum()}};
    std::swap(result.value, result.elements[0].value);
    while (lexer_.accept(",")) result.elements.push_back(value());
    lexer_.expect("]");
    return result;
  }

  Operand product() {
    Operand total = unary();
    while (lexer_.accept("*")) total.value = integer(total) * integer(unary());
    return total;
  }

  Operand unary() {
    if (++depth_ > max_nesting) reject(lexer_.peek().line, "an expression nests too deeply");
    Operand result;
    if (lexer_.accept("-")) {
      result = negative(unary());
    } else if (lexer_.accept("~")) {
      result = {.kind = Kind::integer, .value = ~integer(unary())};
    } else if (lexer_.accept("!")) {
      result = unary();
      result.negated = !result.negated;
    } else if (lexer_.accept("(")) {
      result = sum();
      lexer_.expect(")");
    } else {
      result = lexer_.at(Token::Kind::number) ? number_value(lexer_.next()) : named();
    }
    --depth_;
    return result;
  }

  static Operand negative(Operand operand) {
    switch (operand.kind) {
      case Kind::integer: operand.value = -operand.value; break;
      case Kind::float32: operand.value ^= 1ULL << 31; break;
      case Kind::float64: operand.value ^= 1ULL << 63; break;
      default: operand.negated = !operand.negated;
    }
    return operand;
  }

  Operand named() {
    const std::string_view name = lexer_.expect(Token::Kind::name, "an operand");
    if (name == "_") return {};
    if (name == "WARP_SZ") return {.kind = Kind::integer, .value = 32};
    const std::string_view suffix = lexer_.at(Token::Kind::directive) ? lexer_.next().text : "";
    std::optional<Operand> known = scopes_ ? scopes_->find(name) : std::nullopt;
    if (!known) return {.kind = Kind::unresolved, .name = std::string(name).append(suffix)};
    if (known->kind == Kind::reg) known->name = suffix;
    if (suffix.empty() || known->kind != Kind::vector) return *known;

    const std::size_t element = std::string_view("xyzwrgba").find(suffix.substr(1));
    if (element == std::string_view::npos || element % 4 >= known->elements.size()) {
      reject(lexer_.peek().line, format("'{}' has no element '{}'", name, suffix));
    }
    return known->elements[element % 4];
  }

  Lexer& lexer_;
  Scopes* scopes_;
  unsigned depth_ = 0;
};

}  // namespace

Operand parse_operand(Lexer& lexer, Scopes* scopes, bool in_call) {
  return OperandParser(lexer, scopes).operand(in_call);
}

std::uint64_t parse_integer(Lexer& lexer, std::uint64_t limit) {
  const std::uint32_t line = lexer.peek().line;
  OperandParser parser(lexer, nullptr);
  const std::uint64_t value = parser.integer(parser.sum());
  if (value > limit) reject(line, format("{} is above the limit of {}", value, limit));
  return value;
}

}  // namespace cukiln::ptx
