#pragma once

#include <cstdint>
#include <string_view>

namespace cukiln::ptx {

struct Token {
  enum class Kind : std::uint8_t { end, name, directive, number, string, punctuation };

  Kind kind = Kind::end;
  std::string_view text;  ///< A directive keeps its dot, and a string its quotes.
  std::uint32_t line = 1;
};

/// Splits PTX into tokens (ISA 4), with one token of lookahead.
class Lexer {
 public:
  /// In linked text, the comment that names the next input. Lines are counted afresh after it.
  static constexpr std::string_view input_heading = "// Linked by cukiln from ";

  explicit Lexer(std::string_view text);

  /// The input that the next token was linked from, if any.
  std::string_view input() const { return input_; }

  const Token& peek() const { return token_; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  bool at(std::string_view text) const { return token_.text == text; }

  Token next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, std::string_view description);

  /// Throws CompileError, saying that `description` should stand where the next token does.
  [[noreturn]] void expected(std::string_view description) const;

 private:
  char ahead(std::size_t distance) const {
    return distance < rest_.size() ? rest_[distance] : '\0';
  }
  void skip(std::size_t length);
  void skip_blanks_and_comments();
  std::size_t word_length() const;
  std::size_t number_length() const;
  std::size_t string_length() const;
  Token scan();

  std::string_view rest_;
  std::string_view input_;
  std::uint32_t line_ = 1;
  Token token_;
};

}  // namespace cukiln::ptx
