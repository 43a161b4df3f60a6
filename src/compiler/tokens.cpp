#include "compiler/tokens.hpp"

#include <algorithm>

#include "support/characters.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

using enum Token::Kind;

constexpr std::size_t none = std::string_view::npos;

bool is_word_character(char c) {
  return is_in_name(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t at = text.find(end, from);
  return at == none ? text.size() : at + end.size();
}

/// The length of the comment, line splice or blank that starts `text`, or 0.
std::size_t ignored_length(std::string_view text) {
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  if (text.starts_with("\\\n")) return 2;
  if (text.starts_with("//")) {
    std::size_t end = text.find('\n');
    while (end != none && text[end - 1] == '\\') end = text.find('\n', end + 1);
    return std::min(end, text.size());
  }
  return static_cast<unsigned char>(text[0]) <= ' ' ? 1 : 0;
}

/// An unclosed quote ends with its line, as in the prose that people put under `#if 0`.
std::size_t quoted_length(std::string_view text) {
  for (std::size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[0]) return i + 1;
    if (text[i] == '\n') return i;
  }
  return text.size();
}

Token word_or_raw_string(std::string_view text) {
  const bool is_number = is_digit(text[0]);
  std::size_t end = 0;
  while (end < text.size() &&
         (is_word_character(text[end]) || (is_number && contains(".'", text.substr(end, 1))))) {
    ++end;
  }
  const std::string_view word = text.substr(0, end);
  if (text.substr(end).starts_with('"') && is_one_of(word, "R LR uR UR u8R")) {
    constexpr std::size_t longest_delimiter = 16;
    const std::string_view head = text.substr(end + 1, longest_delimiter + 1);
    if (const std::size_t open = head.find('('); open != none) {
      const std::string closer = ")" + std::string(head.substr(0, open)) + '"';
      return {literal, text.substr(0, length_through(text, closer, end + 1 + open))};
    }
  }
  return {is_number ? number : identifier, word};
}

Token first_token(std::string_view text, bool header_is_due) {
  if (header_is_due && (text[0] == '<' || text[0] == '"')) {
    const std::size_t end = text.find_first_of(text[0] == '<' ? ">\n" : "\"\n", 1);
    if (end != none && text[end] != '\n') return {header_name, text.substr(0, end + 1)};
  }
  if (text[0] == '"' || text[0] == '\'') return {literal, text.substr(0, quoted_length(text))};
  if (is_word_character(text[0])) return word_or_raw_string(text);
  return {punctuation, text.substr(0, text.starts_with("::") || text.starts_with("->") ? 2 : 1)};
}

}  // namespace

bool is_directive_name(Tokens tokens, std::size_t i) {
  return i > 0 && tokens[i].in_directive && !tokens[i].starts_line && tokens[i - 1].starts_line;
}

bool precedes_header_name(Tokens tokens, std::size_t i) {
  if (!tokens[i].in_directive) return false;
  if (tokens[i] == "(") return tokens[i - 1] == "__has_include" && tokens[i - 2] != "define";
  return tokens[i] == "include" && is_directive_name(tokens, i);
}

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  bool starts_line = true;
  while (!source.empty()) {
    if (const std::size_t ignored = ignored_length(source)) {
      starts_line |= source[0] == '\n';
      source.remove_prefix(ignored);
      continue;
    }
    Token token =
        first_token(source, !starts_line && precedes_header_name(tokens, tokens.size() - 1));
    token.starts_line = starts_line;
    token.in_directive = starts_line ? token == "#" : tokens.back().in_directive;
    tokens.push_back(token);
    source.remove_prefix(token.text.size());
    starts_line = false;
  }
  return tokens;
}

void Rewriter::replace(const Token& token, std::string_view replacement) {
  const std::size_t position = token.text.data() - rest_.data();
  done_.append(rest_.substr(0, position)).append(replacement);
  rest_.remove_prefix(position + token.text.size());
}

}  // namespace cukiln::compiler
