#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace cukiln {

/// A library opened at run time. It is never closed: NVIDIA's keep threads and exit handlers.
class SharedLibrary {
 public:
  /// Opens a path, or a bare name through the system's search. A failure sets `why_not`.
  static std::optional<SharedLibrary> open(const std::filesystem::path& name, std::string& why_not);

  /// The folder of the binary that holds cukiln's own code.
  static std::filesystem::path own_folder();

  /// Points `function` at an exported symbol, or at null if there is none.
  template <class Function>
  bool bind(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(find(symbol));
    return function != nullptr;
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  void* find(const char* symbol) const;

  void* handle_;
};

}  // namespace cukiln
