#pragma once

// A target gives any bytes to some parsers. They may refuse them with one of cukiln's errors.

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "cukiln/error.hpp"
#include "support/strings.hpp"

namespace cukiln::fuzz {

void ptx_run(std::string_view bytes);
void ptx_link(std::string_view bytes);

void text(std::string_view bytes);
void source(std::string_view bytes);
void log(std::string_view bytes);
void options(std::string_view bytes);
void symbols(std::string_view bytes);
void cache(std::string_view bytes);
void binaries(std::string_view bytes);

void operator_form(std::string_view bytes);
void rules(std::string_view bytes);
void tensorrt_fields(std::string_view bytes);
void argument_format(std::string_view bytes);
void pickles(std::string_view bytes);

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Goes on after a refusal.
template <class Work>
void attempt(Work work) {
  try {
    work();
  } catch (const Error& error) {
    require(*error.what() != '\0');
  }
}

/// For a parser of several strings. The seeds have this character between them.
inline std::vector<std::string> pieces_of(std::string_view bytes) {
  const std::vector<std::string_view> pieces = split(bytes, '\x1e');
  return {pieces.begin(), pieces.end()};
}

}  // namespace cukiln::fuzz
