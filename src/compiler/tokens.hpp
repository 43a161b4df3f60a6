#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln::compiler {

/// A piece of C++ text. Punctuation comes a character at a time, apart from `::` and `->`.
struct Token {
  enum class Kind { identifier, number, literal, header_name, punctuation };

  Kind kind;
  std::string_view text;      ///< A view of the source, so it also gives the position.
  bool in_directive = false;  ///< It is on a preprocessor line.
  bool starts_line = false;

  bool is_identifier() const { return kind == Kind::identifier; }
  bool operator==(std::string_view spelling) const { return text == spelling; }
};

using Tokens = std::span<const Token>;

/// Splits source into tokens, without its comments. Any text is accepted.
std::vector<Token> tokenize(std::string_view source);

/// Whether `tokens[i]` is the name of a directive, such as the "include" after a "#".
bool is_directive_name(Tokens tokens, std::size_t i);

/// Whether a header's name is due after `tokens[i]`.
bool precedes_header_name(Tokens tokens, std::size_t i);

/// Copies a source with some of its tokens replaced, which must be done from first to last.
class Rewriter {
 public:
  explicit Rewriter(std::string_view source) : rest_(source) {}

  void replace(const Token& token, std::string_view replacement);
  std::string result() const { return done_ + std::string(rest_); }

 private:
  std::string done_;
  std::string_view rest_;
};

}  // namespace cukiln::compiler
