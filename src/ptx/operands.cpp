#include "ptx/operands.hpp"

#include "ptx/literals.hpp"
#include "ptx/operators.hpp"
#include "support/format.hpp"

namespace cukiln::ptx {
namespace {

using Kind = Operand::Kind;

class OperandParser {
 public:
  OperandParser(Lexer& lexer, Scopes* scopes, bool is_count = false)
      : lexer_(lexer), scopes_(scopes), is_count_(is_count) {}

  Operand operand(bool in_call) {
    if (in_call && lexer_.accept("(")) return group(Kind::list, ")");
    if (lexer_.accept("[")) return address();
    Operand first = value();
    if (!lexer_.accept("|")) return first;
    return {.kind = Kind::pair, .elements = {std::move(first), expression()}};
  }

  Operand expression() {
    Operand condition = binary(1);
    if (!lexer_.accept("?")) return condition;
    const Nesting nesting(*this);
    Operand if_true = expression();
    lexer_.expect(":");
    Operand if_false = expression();
    if_true.is_unsigned = if_false.is_unsigned = if_true.is_unsigned || if_false.is_unsigned;
    return integer(condition) != 0 ? if_true : if_false;
  }

  std::uint64_t integer(const Operand& operand) const {
    if (operand.kind != Kind::integer) reject(lexer_.peek().line, "expected an integer constant");
    return operand.value;
  }

 private:
  struct Nesting {
    explicit Nesting(OperandParser& parser) : depth(++parser.depth_) {
      if (depth > max_nesting)
        reject(parser.lexer_.peek().line,
               format("an expression nests too deeply: the limit is {}", max_nesting));
    }
    ~Nesting() { --depth; }

    unsigned& depth;
  };

  Operand value() { return lexer_.accept("{") ? group(Kind::vector, "}") : expression(); }

  Operand group(Kind kind, std::string_view closing) {
    Operand result{.kind = kind};
    if (lexer_.accept(closing)) return result;
    do {
      result.elements.push_back(expression());
    } while (lexer_.accept(","));
    lexer_.expect(closing);
    return result;
  }

  Operand address() {
    Operand result{.kind = Kind::address, .elements = {expression()}};
    std::swap(result.value, result.elements[0].value);
    while (lexer_.accept(",")) result.elements.push_back(value());
    lexer_.expect("]");
    return result;
  }

  Operand binary(int least_precedence) {
    Operand left = unary();
    while (precedence(lexer_.peek()) >= least_precedence && !ends_expression(left)) {
      const Token token = lexer_.next();
      left = apply_operator(token, std::move(left), binary(precedence(token) + 1));
    }
    return left;
  }

  /// Two operators are also punctuation, as in `d|p` and in `.reg .b32 %r<4>;`.
  bool ends_expression(const Operand& left) const {
    if (lexer_.at("|")) return left.kind != Kind::integer;
    return lexer_.at(">") && is_count_ && depth_ == 0;
  }

  Operand unary() {
    const Nesting nesting(*this);
    if (lexer_.accept("+")) return unary();
    if (lexer_.accept("-")) return negative(unary());
    if (lexer_.accept("~")) return cast(~integer(unary()), true);
    if (lexer_.accept("!")) {
      Operand operand = unary();
      if (operand.kind == Kind::integer) return cast(operand.value == 0 ? 1 : 0, false);
      operand.negated = !operand.negated;
      return operand;
    }
    if (lexer_.accept("(")) return parenthesized();
    return lexer_.at(Token::Kind::number) ? number_value(lexer_.next()) : named();
  }

  Operand parenthesized() {
    if (lexer_.at(".s64") || lexer_.at(".u64")) {
      const bool is_unsigned = lexer_.next().text == ".u64";
      lexer_.expect(")");
      return cast(integer(unary()), is_unsigned);
    }
    Operand inner = expression();
    lexer_.expect(")");
    return inner;
  }

  static Operand cast(std::uint64_t value, bool is_unsigned) {
    return {.kind = Kind::integer, .is_unsigned = is_unsigned, .value = value};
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
  bool is_count_;
  unsigned depth_ = 0;
};

}  // namespace

Operand parse_operand(Lexer& lexer, Scopes* scopes, bool in_call) {
  return OperandParser(lexer, scopes).operand(in_call);
}

std::uint64_t parse_integer(Lexer& lexer, std::uint64_t limit) {
  const std::uint32_t line = lexer.peek().line;
  OperandParser parser(lexer, nullptr, /*is_count=*/true);
  const std::uint64_t value = parser.integer(parser.expression());
  if (value > limit) reject(line, format("{} is above the limit of {}", value, limit));
  return value;
}

}  // namespace cukiln::ptx
