#include "compiler/inlining.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "compiler/limits.hpp"
#include "compiler/tokens.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

/// The directive that does what an option does, if it is -D or -U.
std::string directive_for(std::string_view option) {
  const std::string_view value = option.substr(option.find('=') + 1);
  if (option.starts_with("--undefine-macro=")) return format("#undef {}\n", value);
  if (!option.starts_with("--define-macro=")) return "";
  const std::size_t equals = value.find('=');
  return format("#define {} {}\n", value.substr(0, equals),
                equals == std::string_view::npos ? "1" : value.substr(equals + 1));
}

/// A token that covers those from `first` to `last`.
Token spanning(const Token& first, const Token& last) {
  return {first.kind, {first.text.begin(), last.text.end()}};
}

class Inliner {
 public:
  explicit Inliner(const Sources& sources) : name_(sources.main.name), headers_(sources.headers) {}

  /// None if the header is not the user's.
  std::optional<std::string> header(std::string_view name) {
    const auto found = std::ranges::find(headers_, name, &SourceFile::name);
    if (found == headers_.end()) return std::nullopt;
    if (!open_.insert(found->name).second) return "";  // Its guard would have left it out.
    if (open_.size() > most::include_depth) refuse_include_depth(found->display_name);
    // A header counts each time that it is included.
    most::source.require(bytes_ += found->text.size() + name.size(), name_);
    std::string text = expand(found->text, format("__CUKILN_ONCE_{}", found - headers_.begin()));
    open_.erase(found->name);
    return text + '\n';
  }

  /// `guard` is the macro that takes the place of `#pragma once`.
  std::string expand(std::string_view text, std::string_view guard) {
    const std::vector<Token> tokens = tokenize(text);
    Rewriter rewriter(text);
    bool is_guarded = false;
    for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
      const Token& operand = tokens[i + 1];
      if (operand.kind == Token::Kind::header_name) {
        const auto included = header(operand.text.substr(1, operand.text.size() - 2));
        if (included && tokens[i] == "include") {
          rewriter.replace(spanning(tokens[i - 1], operand), *included);
        } else if (included) {
          rewriter.replace(operand, "<stddef.h>");  // For __has_include, any that is always there.
        }
      } else if (is_directive_name(tokens, i) && tokens[i] == "pragma" && operand == "once") {
        rewriter.replace(spanning(tokens[i], operand), format("define {}", guard));
        is_guarded = true;
      }
    }
    return is_guarded ? format("#ifndef {}\n{}\n#endif", guard, rewriter.result())
                      : rewriter.result();
  }

 private:
  std::string_view name_;
  const std::vector<SourceFile>& headers_;
  std::size_t bytes_ = 0;
  std::set<std::string> open_;
};

}  // namespace

std::string inline_headers(const Sources& sources, const Options& options) {
  Inliner inliner(sources);
  std::string text;
  for (const std::string& option : options.for_nvrtc) text += directive_for(option);
  for (const std::string& name : sources.pre_includes) {
    text += inliner.header(name).value_or(format("#include \"{}\"\n", name));
  }
  return text + inliner.expand(sources.main.text, "__CUKILN_ONCE");
}

}  // namespace cukiln::compiler
