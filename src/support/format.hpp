#pragma once

#include <fmt/base.h>

#include <string>

namespace cukiln {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// {fmt}'s formatting. Its engine is compiled in one file, which keeps all the others quick.
template <class... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
}

/// Throws a `Failure` with a formatted message, out of line so that callers stay small.
template <class Failure, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> pattern,
                                                 Args&&... arguments) {
  throw Failure(format_arguments(pattern.get(), fmt::make_format_args(arguments...)));
}

/// The strings of `items` with `separator` between them.
template <class Strings>
std::string join(const Strings& items, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(item);
    before = separator;
  }
  return text;
}

}  // namespace cukiln
