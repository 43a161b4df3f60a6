#include "ptx/lexer.hpp"

#include <algorithm>
#include <utility>

#include "ptx/syntax.hpp"
#include "support/characters.hpp"
#include "support/format.hpp"

namespace cukiln::ptx {
namespace {

bool is_word(char c) { return is_in_name(c) || c == '$'; }

}  // namespace

Lexer::Lexer(std::string_view text) : rest_(text.substr(0, text.find('\0'))), token_(scan()) {}

Token Lexer::next() { return std::exchange(token_, scan()); }

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) expected(format("'{}'", text));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view description) {
  if (!at(kind)) expected(description);
  return next().text;
}

void Lexer::expected(std::string_view description) const {
  if (at(Token::Kind::end)) reject(line_, format("expected {}, but the text ends", description));
  reject(token_.line, format("expected {}, found '{}'", description, token_.text.substr(0, 80)));
}

void Lexer::skip(std::size_t length) {
  const std::string_view skipped = rest_.substr(0, length);
  line_ += std::ranges::count(skipped, '\n');
  rest_.remove_prefix(skipped.size());
}

void Lexer::skip_blanks_and_comments() {
  for (;;) {
    skip(rest_.find_first_not_of(" \t\r\n\f\v"));
    if (rest_.starts_with("//")) {
      if (rest_.starts_with(input_heading)) {
        input_ = rest_.substr(0, rest_.find('\n')).substr(input_heading.size());
        line_ = 0;
      }
      skip(rest_.find('\n'));
    } else if (rest_.starts_with("/*")) {
      const std::size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) reject(line_, "a comment is not closed");
      skip(end + 2);
    } else {
      return;
    }
  }
}

std::size_t Lexer::word_length() const {
  std::size_t length = 1;
  for (;;) {
    while (is_word(ahead(length))) ++length;
    const bool qualified = ahead(0) == '.' && ahead(length) == ':' && ahead(length + 1) == ':';
    if (!qualified) return length;
    length += 2;  // As in `.shared::cta`.
  }
}

std::size_t Lexer::number_length() const {
  const bool decimal = ahead(0) != '0' || !is_letter(ahead(1));
  std::size_t length = 1;
  for (;; ++length) {
    const char c = ahead(length);
    const bool after_exponent = decimal && (ahead(length - 1) == 'e' || ahead(length - 1) == 'E');
    if (!is_word(c) && c != '.' && !(after_exponent && (c == '+' || c == '-'))) return length;
  }
}

std::size_t Lexer::string_length() const {
  std::size_t length = 1;
  while (ahead(length) != '"') {
    if (ahead(length) == '\0' || ahead(length) == '\n') reject(line_, "a string is not closed");
    length += ahead(length) == '\\' ? 2 : 1;
  }
  return length + 1;
}

Token Lexer::scan() {
  skip_blanks_and_comments();
  const auto take = [this](Token::Kind kind, std::size_t length) {
    const Token token{kind, rest_.substr(0, length), line_};
    rest_.remove_prefix(length);
    return token;
  };
  const char first = ahead(0);
  if (rest_.empty()) return take(Token::Kind::end, 0);
  if (is_digit(first)) return take(Token::Kind::number, number_length());
  if (is_word(first) || first == '%') return take(Token::Kind::name, word_length());
  if (first == '.' && is_word(ahead(1))) return take(Token::Kind::directive, word_length());
  if (first == '"') return take(Token::Kind::string, string_length());
  if (first <= ' ' || first > '~') {
    reject(line_, format("unexpected byte {:#04x}", static_cast<unsigned char>(first)));
  }
  const char second = ahead(1);
  const bool is_pair =
      (second == first && std::string_view("<>&|=").find(first) != std::string_view::npos) ||
      (second == '=' && (first == '<' || first == '>' || first == '!'));
  return take(Token::Kind::punctuation, is_pair ? 2 : 1);
}

}  // namespace cukiln::ptx
