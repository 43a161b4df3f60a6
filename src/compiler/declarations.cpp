#include "compiler/declarations.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "compiler/tokens.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

constexpr std::string_view qualifiers =
    "const volatile struct class union enum typename __restrict__ __restrict __grid_constant__";
constexpr std::string_view type_keywords =
    "void bool char short int long signed unsigned float double __int128";
constexpr std::string_view attributes =
    "__launch_bounds__ __maxnreg__ __cluster_dims__ __block_size__ __attribute__ __declspec "
    "__align__ alignas decltype requires noexcept";

/// The names of macros that mark a kernel, as `#define KERNEL __global__ void` does.
std::set<std::string_view> kernel_markers(Tokens tokens) {
  std::set<std::string_view> markers = {"__global__"};
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i] != "define" || !is_directive_name(tokens, i)) continue;
    for (std::size_t j = i + 2; j < tokens.size() && !tokens[j].starts_line && tokens[j] != "(";
         ++j) {
      if (markers.contains(tokens[j].text)) markers.insert(tokens[i + 1].text);
    }
  }
  return markers;
}

/// The tokens outside directives and `#if 0` blocks, with each kernel marker as `__global__`.
std::vector<Token> code_of(Tokens tokens) {
  const std::set<std::string_view> markers = kernel_markers(tokens);
  std::vector<Token> code;
  int disabled_depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Token token = tokens[i];
    if (markers.contains(token.text)) token.text = "__global__";
    if (!token.in_directive && disabled_depth == 0) code.push_back(token);
    if (!is_directive_name(tokens, i)) continue;
    if (disabled_depth == 0) {
      const Tokens rest = tokens.subspan(i + 1);
      disabled_depth = token == "if" && rest.size() > 1 && rest[0] == "0" && rest[1].starts_line;
    } else if (token.text.starts_with("if")) {
      ++disabled_depth;
    } else if (token == "endif" || (disabled_depth == 1 && token.text.starts_with("el"))) {
      --disabled_depth;
    }
  }
  return code;
}

/// The position of the bracket that closes the one at `open`, or the last position.
std::size_t closing(Tokens tokens, std::size_t open) {
  std::vector<bool> are_angles{tokens[open] == "<"};  // Of the brackets that are open.
  for (std::size_t i = open + 1; i < tokens.size(); ++i) {
    if (is_one_of(tokens[i].text, are_angles.back() ? ">" : ") ] }")) {
      are_angles.pop_back();
      if (are_angles.empty()) return i;
    } else if (is_one_of(tokens[i].text, are_angles.back() ? "( [ { <" : "( [ {")) {
      are_angles.push_back(tokens[i] == "<");
    }
  }
  return tokens.size() - 1;
}

/// The declarations in a parameter list, without their default values.
std::vector<Tokens> split_parameters(Tokens list) {
  std::vector<Tokens> parameters;
  if (list.size() == 1 && list[0] == "void") return parameters;
  for (std::size_t start = 0, i = 0; start < list.size(); start = ++i) {
    std::optional<std::size_t> equals;
    for (; i < list.size() && list[i] != ","; ++i) {
      if (list[i] == "=" && !equals) equals = i;
      if (is_one_of(list[i].text, equals ? "( [ {" : "( [ { <")) i = closing(list, i);
    }
    parameters.push_back(list.subspan(start, equals.value_or(i) - start));
  }
  return parameters;
}

/// The last identifier that comes after a type and is not a part of it.
std::string_view name_of(Tokens parameter) {
  std::string_view name;
  bool has_type = false;
  for (std::size_t i = 0; i < parameter.size(); ++i) {
    const Token& token = parameter[i];
    const std::string_view next = i + 1 < parameter.size() ? parameter[i + 1].text : "";
    if (token == ")") break;  // Of `(*name)`.
    if (token == "*" || token == "&") name = {};
    if (token == "<" || token == "[") i = closing(parameter, i);
    if (!token.is_identifier() || is_one_of(token.text, qualifiers) || next == "::") continue;
    if (next == "(" && is_one_of(token.text, attributes)) {
      has_type |= token == "decltype";
      i = closing(parameter, i + 1);
      continue;
    }
    name = has_type && !is_one_of(token.text, type_keywords) ? token.text : "";
    has_type = true;
  }
  return name;
}

void read_parameters(Tokens list, KernelDeclaration& kernel) {
  for (const Tokens parameter : split_parameters(list)) {
    if (!kernel.parameters.empty()) kernel.parameters += ',';
    for (const Token& token : parameter) {
      if (token != "__grid_constant__") kernel.parameters.append(" ").append(token.text);
      kernel.is_template |= token == "auto";
    }
    kernel.parameter_names.emplace_back(name_of(parameter));
  }
}

void read_template_parameters(Tokens head, KernelDeclaration& kernel) {
  const auto keyword = std::ranges::find(head, std::string_view("template"), &Token::text);
  const std::size_t open = keyword - head.begin() + 1;
  if (open + 1 >= head.size() || head[open] != "<") return;
  const Tokens list = head.subspan(open + 1, closing(head, open) - open - 1);
  for (const Tokens parameter : split_parameters(list))
    kernel.template_parameters.emplace_back(parameter.size() > 1 ? parameter.back().text : "");
}

/// Reads what stands before a function's body.
std::optional<KernelDeclaration> read_kernel(Tokens head, const std::string& scope) {
  const auto has = [&](std::string_view word) {
    return std::ranges::find(head, word, &Token::text) != head.end();
  };
  if (!has("__global__")) return std::nullopt;
  // The parameters are the last list that follows a name: earlier ones belong to macros.
  std::optional<std::size_t> open;
  for (std::size_t i = 1; i < head.size(); ++i) {
    if (head[i] != "(") continue;
    if (head[i - 1].is_identifier() && !is_one_of(head[i - 1].text, attributes)) open = i;
    i = closing(head, i);
  }
  if (!open || head[closing(head, *open)] != ")") return std::nullopt;

  std::size_t first = *open - 1;
  while (first >= 2 && head[first - 1] == "::" && head[first - 2] != "void") first -= 2;
  KernelDeclaration kernel;
  kernel.name = scope;
  for (std::size_t i = first; i < *open; ++i) kernel.name += head[i].text;
  kernel.is_template = has("template");
  read_template_parameters(head, kernel);
  read_parameters(head.subspan(*open + 1, closing(head, *open) - *open - 1), kernel);
  return kernel;
}

/// What a block adds to the names in it: "ns::" for a namespace, and otherwise nothing.
std::string scope_opened_by(Tokens head) {
  const auto keyword = std::ranges::find(head, std::string_view("namespace"), &Token::text);
  if (keyword == head.end()) return "";
  std::string scope;
  for (const Token& token : Tokens(keyword + 1, head.end())) {
    if (token.is_identifier() && token != "inline") scope.append(token.text).append("::");
  }
  return scope;
}

}  // namespace

std::vector<KernelDeclaration> scan_kernels(std::string_view source) {
  std::vector<KernelDeclaration> kernels;
  if (!contains(source, "__global__")) return kernels;
  const std::vector<Token> code = code_of(tokenize(source));
  std::string scope;
  std::vector<std::size_t> outer_lengths;  // Of `scope`, around each open block.
  std::size_t start = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!is_one_of(code[i].text, "{ } ;")) continue;
    if (code[i] == "{") {
      const Tokens head = Tokens(code).subspan(start, i - start);
      if (auto kernel = read_kernel(head, scope)) kernels.push_back(std::move(*kernel));
      outer_lengths.push_back(scope.size());
      scope += scope_opened_by(head);
    } else if (code[i] == "}" && !outer_lengths.empty()) {
      scope.resize(outer_lengths.back());
      outer_lengths.pop_back();
    }
    start = i + 1;
  }
  return kernels;
}

}  // namespace cukiln::compiler
