#include "compiler/stand_ins.hpp"

#include <algorithm>
#include <array>

#include "compiler/tokens.hpp"

namespace cukiln::compiler {
namespace {

#define CUKILN_EMBEDDED_FILE(name, text) {name, text},
constexpr BuiltInHeader headers[] = {
#include "built_in_headers.inc"
};
#undef CUKILN_EMBEDDED_FILE

/// Each comes before those that mention its names.
constexpr std::array implicit_headers = {"stddef.h", "limits.h", "float.h",  "stdint.h",
                                         "stdlib.h", "math.h",   "string.h", "time.h"};

}  // namespace

std::span<const BuiltInHeader> built_in_headers() { return headers; }

std::optional<std::string_view> built_in_header(std::string_view name) {
  const auto* header = std::ranges::find(headers, name, &BuiltInHeader::name);
  return header == std::end(headers) ? std::nullopt : std::optional(header->text);
}

std::string_view built_in_headers_digest() { return CUKILN_EMBEDDED_DIGEST; }

std::optional<std::string_view> implicit_header_for(std::string_view name) {
  // Apart from what it declares, a stand-in uses only keywords and reserved names.
  for (const std::string_view header : implicit_headers) {
    const std::vector<Token> tokens = tokenize(built_in_header(header).value_or(""));
    if (std::ranges::count(tokens, name, &Token::text) != 0) return header;
  }
  return std::nullopt;
}

}  // namespace cukiln::compiler
