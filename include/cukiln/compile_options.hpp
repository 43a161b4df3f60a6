#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace cukiln {

/// How to compile a source.
struct CompileOptions {
  std::vector<std::string> options = {};                 ///< For NVRTC, such as "-DTILE=16".
  std::vector<std::filesystem::path> include_dirs = {};  ///< Searched in order.
  std::map<std::string, std::string> headers = {};       ///< Text by the name in `#include`.
  std::string name = {};                                 ///< The file name that errors show.
};

}  // namespace cukiln
