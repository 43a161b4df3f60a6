#pragma once

// How much the compiler takes. docs/limits.md lists these.

#include <cstddef>
#include <string_view>

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::compiler::most {

/// A number of bytes, and what it is the limit of.
struct Size {
  std::size_t bytes;
  std::string_view of;

  [[noreturn]] void refuse(std::string_view name) const {
    fail<CompileError>("{} is too large: the limit for {} is {} MiB.", name, of, bytes >> 20);
  }
  void require(std::size_t size, std::string_view name) const {
    if (size > bytes) refuse(name);
  }
};

inline constexpr Size source{64 << 20, "a source with its headers"};
inline constexpr Size options{1 << 20, "all files of options together"};
inline constexpr Size ptx{128 << 20, "PTX"};
inline constexpr Size image{512 << 20, "an image or an input of a link"};

inline constexpr std::size_t headers = 20'000;
inline constexpr std::size_t include_depth = 500;
inline constexpr std::size_t bracket_depth = 10'000;

// Of a symbol that is demangled, before and after. The first is that of GCC's demangler.
inline constexpr std::size_t symbol_bytes = 1024;
inline constexpr std::size_t spelling_bytes = 64 << 10;

}  // namespace cukiln::compiler::most
