#include "compiler/source_text.hpp"

#include <algorithm>
#include <utility>

#include "compiler/limits.hpp"
#include "compiler/tokens.hpp"
#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

/// In GBK, Big5 and Shift-JIS, the second byte of a character can be that of a backslash. At the
/// end of a comment it would swallow the next line.
void remove_false_line_splices(std::string& text) {
  for (std::size_t at = text.find("\\\n", 1); at != std::string::npos;
       at = text.find("\\\n", at + 1)) {
    if (static_cast<unsigned char>(text[at - 1]) >= 0x80) text[at] = '?';
  }
}

std::string escape_invalid_bytes(std::string_view literal) {
  std::string escaped;
  while (true) {
    const std::size_t valid = valid_utf8_length(literal);
    escaped += literal.substr(0, valid);
    if (valid == literal.size()) return escaped;
    escaped += format("\\{:o}", static_cast<unsigned char>(literal[valid]));
    literal.remove_prefix(valid + 1);
  }
}

/// Strings keep their bytes, as they do with nvcc. Elsewhere the bytes do not matter.
std::string from_code_page(std::string text) {
  remove_false_line_splices(text);
  Rewriter rewriter(text);
  for (const Token& token : tokenize(text)) {
    if (token.kind == Token::Kind::literal)
      rewriter.replace(token, escape_invalid_bytes(token.text));
  }
  return to_valid_utf8(rewriter.result());
}

/// Code copied from a web page has odd spaces, and nobody can see them in an error.
std::string without_space(std::string text, std::string_view space) {
  if (!contains(text, space)) return text;
  Rewriter rewriter(text);
  for (const Token& token : tokenize(text)) {
    if (token.kind == Token::Kind::identifier || token.kind == Token::Kind::number) {
      rewriter.replace(token, replace_all(token.text, space, " "));
    }
  }
  return rewriter.result();
}

}  // namespace

std::string normalize_source(std::string_view bytes, std::string_view file) {
  std::string text = decode_text(bytes);
  if (const auto nul = std::ranges::find(text, '\0'); nul != text.end()) {
    fail<CompileError>("{}({}): error: a NUL character. Source must be text, such as UTF-8.", file,
                       std::count(text.begin(), nul, '\n') + 1);
  }
  if (valid_utf8_length(text) != text.size()) return from_code_page(std::move(text));
  // No-break, zero-width and ideographic.
  for (const char* space : {"\u00a0", "\u200b", "\u3000"})
    text = without_space(std::move(text), space);
  return text;
}

void require_shallow(std::string_view text, std::string_view file) {
  const auto opens = [](char c) { return c == '(' || c == '[' || c == '{'; };
  if (std::cmp_less_equal(std::ranges::count_if(text, opens), most::bracket_depth)) return;
  std::size_t depth = 0;
  for (const Token& token : tokenize(text)) {
    if (depth != 0 && is_one_of(token.text, ") ] }")) --depth;
    if (opens(token.text[0]) && ++depth > most::bracket_depth) {
      fail<CompileError>("{}({}): error: brackets nest over {} deep, which is the limit.", file,
                         std::count(text.begin(), token.text.begin(), '\n') + 1,
                         most::bracket_depth);
    }
  }
}

std::string printable_name(std::string_view name) {
  std::string printable = to_valid_utf8(name);
  std::ranges::replace(printable, '\\', '/');
  std::ranges::replace_if(printable, [](unsigned char c) { return c < ' ' || c == '"'; }, '?');
  return printable;
}

std::string under_name(std::string_view name, std::string_view text) {
  // Before C++17, two question marks start a trigraph.
  return format("#line 1 \"{}\"\n{}", replace_all(name, "?", "\\?"), text);
}

}  // namespace cukiln::compiler
