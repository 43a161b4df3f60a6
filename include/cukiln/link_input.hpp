#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "cukiln/compile_options.hpp"

namespace cukiln {

/// Something to link: CUDA C++, PTX, NVVM IR, a cubin, a fatbin, LTO-IR, an object file or an
/// archive. Its content tells which. Only a `std::filesystem::path` names a file.
struct LinkInput {
  LinkInput(std::filesystem::path file, CompileOptions options = {})
      : content(std::move(file)), options(std::move(options)) {}
  LinkInput(std::string bytes, CompileOptions options = {})
      : content(std::move(bytes)), options(std::move(options)) {}
  LinkInput(std::string_view bytes, CompileOptions options = {})
      : LinkInput(std::string(bytes), std::move(options)) {}
  LinkInput(const char* text, CompileOptions options = {})
      : LinkInput(std::string(text), std::move(options)) {}
  LinkInput(std::span<const std::byte> bytes, CompileOptions options = {})
      : LinkInput(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()),
                  std::move(options)) {}

  std::variant<std::string, std::filesystem::path> content;
  CompileOptions options;  ///< Its name in messages and, for source, options beyond the link's.
};

}  // namespace cukiln
