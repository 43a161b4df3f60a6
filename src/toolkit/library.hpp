#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/shared_library.hpp"

namespace cukiln::toolkit {

/// One of the toolkit's libraries. Whatever is wrong with it is a SetupError that names it.
class Library {
 public:
  Library(const char* name, std::filesystem::path file);

  template <class Function>
  void bind(const char* symbol, Function*& function) const {
    if (!library_.bind(symbol, function)) refuse(std::string("it has no ") + symbol);
  }

 private:
  SharedLibrary open() const;
  [[noreturn]] void refuse(std::string_view reason) const;

  const char* name_;
  std::filesystem::path file_;
  SharedLibrary library_;
};

/// Throws SetupError for a part of the toolkit that is in NVIDIA's wheel `package`.
[[noreturn]] void refuse_missing_part(std::string_view part, std::string_view package);

}  // namespace cukiln::toolkit
