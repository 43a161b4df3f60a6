#pragma once

// Classes of ASCII. Not <cctype>, whose answers depend on the locale.

namespace cukiln {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Whether a C identifier may have it.
constexpr bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

}  // namespace cukiln
