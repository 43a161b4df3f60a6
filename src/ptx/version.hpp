#pragma once

#include <charconv>
#include <string>
#include <utility>

#include "ptx/lexer.hpp"

namespace cukiln::ptx {

/// A module's text, marked as of this version if it says a later one. NVIDIA's tools refuse a later
/// version than their own on sight, and after this, still refuse any instruction that is too new.
inline std::string with_version_at_most(std::string text, int major, int minor) {
  Lexer lexer(text);
  if (!lexer.accept(".version")) return text;
  const std::string_view number = lexer.peek().text;
  const char* const end = number.end();
  std::pair<int, int> given;
  const char* const dot = std::from_chars(number.begin(), end, given.first).ptr;
  if (dot != end) std::from_chars(dot + 1, end, given.second);
  if (given <= std::pair(major, minor)) return text;
  return text.replace(number.data() - text.data(), number.size(),
                      std::to_string(major) + "." + std::to_string(minor));
}

}  // namespace cukiln::ptx
