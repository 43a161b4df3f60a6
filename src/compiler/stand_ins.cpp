#include "compiler/stand_ins.hpp"

#include <algorithm>
#include <array>

#include "compiler/tokens.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

#define CUKILN_EMBEDDED_FILE(name, text) {name, text},
constexpr BuiltInHeader headers[] = {
#include "built_in_headers.inc"
};
#undef CUKILN_EMBEDDED_FILE

/// The first that mentions a name is taken to declare it.
constexpr std::array implicit_headers = {"stddef.h", "sys/types.h", "limits.h", "float.h",
                                         "stdint.h", "stdlib.h",    "math.h",   "time.h"};
constexpr std::array implicit_std_headers = {"cstddef",     "cstdint",   "cmath",
                                             "cstdlib",     "algorithm", "limits",
                                             "type_traits", "utility",   "iosfwd"};

std::optional<std::string_view> first_mentioning(std::string_view name,
                                                 std::span<const char* const> candidates) {
  // Apart from what it declares, a stand-in's code has only keywords and reserved names.
  for (const std::string_view header : candidates) {
    const std::vector<Token> tokens = tokenize(*built_in_header(header));
    if (std::ranges::count(tokens, name, &Token::text) != 0) return header;
  }
  return std::nullopt;
}

}  // namespace

std::span<const BuiltInHeader> built_in_headers() { return headers; }

std::optional<std::string_view> built_in_header(std::string_view name) {
  const auto* header = std::ranges::find(headers, name, &BuiltInHeader::name);
  return header == std::end(headers) ? std::nullopt : std::optional(header->text);
}

std::string_view built_in_headers_digest() { return CUKILN_EMBEDDED_DIGEST; }

std::optional<std::string_view> implicit_header_for(std::string_view name) {
  constexpr std::string_view prefix = "std::";
  if (!name.starts_with(prefix)) return first_mentioning(name, implicit_headers);
  return first_mentioning(name.substr(prefix.size()), implicit_std_headers);
}

std::set<std::string_view> foreseen_headers(std::string_view source) {
  constexpr std::string_view common =
      "M_PI M_PI_2 M_E M_SQRT2 INFINITY NAN HUGE_VAL INT_MAX INT_MIN UINT_MAX uint ushort ulong";
  std::set<std::string_view> used;
  std::set<std::string_view> defined;
  std::string_view previous;
  for (const Token& token : tokenize(source)) {
    if (is_one_of(token.text, common)) (previous == "define" ? defined : used).insert(token.text);
    previous = token.text;
  }
  std::set<std::string_view> needed;
  for (const std::string_view name : used) needed.insert(implicit_header_for(name).value());
  for (const std::string_view name : defined) needed.erase(implicit_header_for(name).value());
  return needed;
}

}  // namespace cukiln::compiler
