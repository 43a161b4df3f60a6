#include "ptx/outline.hpp"

#include <map>
#include <set>

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::ptx {
namespace {

using Kind = Declaration::Kind;

class Outliner {
 public:
  explicit Outliner(std::string_view text) : lexer_(text) {}

  Outline outline() && {
    if (!lexer_.at(".version")) lexer_.expected("'.version'");
    while (!lexer_.at(Token::Kind::end)) module_statement();
    return std::move(outline_);
  }

 private:
  void module_statement() {
    const char* const start = position();
    if (lexer_.accept(".version")) {
      outline_.version = take(Token::Kind::number, "a version");
    } else if (lexer_.accept(".target")) {
      outline_.target = take(Token::Kind::name, "a target");
      while (lexer_.accept(",")) take(Token::Kind::name, "a target option");
    } else if (lexer_.accept(".address_size")) {
      take(Token::Kind::number, "a size");
    } else if (lexer_.accept(".section")) {
      skip_past("}");
    } else {
      if (lexer_.accept(".alias")) return alias();
      if (!annotation()) declaration();
      return;
    }
    outline_.header_and_debug.emplace_back(start, taken_end_);
  }

  /// Passes a directive that may stand anywhere, if there is one.
  bool annotation() {
    if (lexer_.accept(".file")) {
      file_number();
      take(Token::Kind::string, "a file name");
      while (lexer_.accept(",")) take(Token::Kind::number, "a number");
    } else if (lexer_.accept(".loc")) {
      location();
      if (lexer_.at(",")) {
        skip_past("inlined_at");
        location();
      }
    } else if (lexer_.accept(".pragma")) {
      skip_past(";");
    } else {
      return false;
    }
    return true;
  }

  void file_number() { outline_.file_numbers.push_back(take(Token::Kind::number, "a file")); }

  void location() {
    file_number();
    take(Token::Kind::number, "a line");
    take(Token::Kind::number, "a column");
  }

  void alias() {
    const std::string_view name = take(Token::Kind::name, "a name");
    const auto position = positions_.find(name);
    if (position == positions_.end()) reject(lexer_.peek().line, "an alias is not declared");
    outline_.aliases.push_back(name);
    Declaration& declared = outline_.declarations[position->second];
    declared.is_definition = true;
    mention_until(";", declared);
  }

  void declaration() {
    const char* const start = lexer_.peek().text.data();
    const std::size_t first = outline_.declarations.size();
    Declaration head{.linkage = linkage()};
    const bool is_function = lexer_.at(".entry") || lexer_.at(".func");
    const std::string_view last =
        is_function ? function(std::move(head)) : variables(std::move(head));
    for (std::size_t i = first; i < outline_.declarations.size(); ++i) {
      outline_.declarations[i].statement = {start, last.data() + last.size()};
      positions_.emplace(outline_.declarations[i].name, i);
    }
  }

  /// This and `function` give the text that ends the statement.
  std::string_view variables(Declaration head) {
    head.space = take(Token::Kind::directive, "a kernel, a function or a variable");
    head.is_definition = head.linkage != Linkage::external;
    do {
      variable(head);
    } while (lexer_.accept(","));
    const std::string_view last = lexer_.peek().text;
    lexer_.expect(";");
    return last;
  }

  Linkage linkage() {
    Linkage linkage = lexer_.accept(".extern") ? Linkage::external : Linkage::local;
    if (lexer_.accept(".visible")) linkage = Linkage::visible;
    if (lexer_.accept(".weak")) linkage = Linkage::weak;
    if (lexer_.accept(".common")) linkage = Linkage::common;
    return linkage;
  }

  /// Passes specifiers, attributes and a function's results.
  void advance_to_name(Declaration& declaration) {
    for (int depth = 0; depth > 0 || !lexer_.at(Token::Kind::name);) {
      depth += lexer_.at("(") - lexer_.at(")");
      mention_next(declaration);
    }
    declaration.name = next().text;
  }

  void variable(Declaration variable) {
    advance_to_name(variable);
    for (int depth = 0; !lexer_.at(";") && (depth > 0 || !lexer_.at(","));) {
      depth += lexer_.at("{") - lexer_.at("}");
      mention_next(variable);
    }
    outline_.declarations.push_back(std::move(variable));
  }

  std::string_view function(Declaration function) {
    function.kind = next().text == ".entry" ? Kind::kernel : Kind::function;
    register_ranges_.clear();
    advance_to_name(function);
    while (!lexer_.at("{") && !lexer_.at(";")) {
      if (!annotation()) mention_next(function);
    }
    std::string_view last = lexer_.peek().text;
    function.is_definition = !lexer_.accept(";");
    if (function.is_definition) {
      body(function);
      last = function.body;
    }
    outline_.declarations.push_back(std::move(function));
    return last;
  }

  void body(Declaration& function) {
    const char* const start = position();
    int depth = 0;
    do {
      if (lexer_.at("{") || lexer_.at("}")) {
        depth += next().text == "{" ? 1 : -1;
      } else if (!annotation()) {
        statement(function);
      }
    } while (depth > 0);
    function.body = {start, taken_end_};
  }

  void statement(Declaration& function) {
    if (lexer_.accept("@")) {
      lexer_.accept("!");
      mention_next(function);
    }
    if (lexer_.at(Token::Kind::name)) {
      const std::string_view label_or_opcode = next().text;
      if (lexer_.accept(":")) return function.mentions.push_back(label_or_opcode);
    }
    mention_until(";", function);
  }

  void mention_until(std::string_view last, Declaration& declaration) {
    while (!lexer_.accept(last)) mention_next(declaration);
  }

  void mention_next(Declaration& declaration) {
    const Token token = next();
    if (token.kind != Token::Kind::name) return;
    if (lexer_.at("<")) {
      register_ranges_.insert(token.text);
    } else if (!is_numbered_register(token.text)) {
      declaration.mentions.push_back(token.text);
    }
  }

  bool is_numbered_register(std::string_view name) const {
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    return stem != name && register_ranges_.contains(stem);
  }

  void skip_past(std::string_view text) {
    while (next().text != text) continue;
  }

  const char* position() const { return lexer_.peek().text.data(); }

  Token next() {
    if (lexer_.at(Token::Kind::end)) lexer_.expected("more");
    taken_end_ = position() + lexer_.peek().text.size();
    return lexer_.next();
  }

  std::string_view take(Token::Kind kind, std::string_view description) {
    if (!lexer_.at(kind)) lexer_.expected(description);
    return next().text;
  }

  Lexer lexer_;
  Outline outline_;
  const char* taken_end_ = nullptr;                    ///< Of the token that `next` gave last.
  std::map<std::string_view, std::size_t> positions_;  ///< Of each name's first declaration.
  std::set<std::string_view> register_ranges_;         ///< The "%r" of `%r<8>`, in this function.
};

}  // namespace

Outline outline(std::string_view text) { return Outliner(text).outline(); }

}  // namespace cukiln::ptx
