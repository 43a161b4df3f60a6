#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln::compiler {

struct SourceFile {
  std::string name;          ///< What NVRTC knows it by.
  std::string display_name;  ///< What messages call it.
  std::string text;
};

/// Where the user's headers are.
struct HeaderSearch {
  std::filesystem::path source_folder;  ///< Empty if the source is not a file.
  const std::map<std::string, std::string>& in_memory;
  std::vector<std::filesystem::path> include_dirs;
  std::vector<std::string> pre_includes;
};

/// All of the user's text. We read the headers, not NVRTC, so that they may have any encoding and
/// the cache's key covers exactly what is compiled.
struct Sources {
  SourceFile main;
  std::vector<SourceFile> headers;        ///< Each after those that it includes.
  std::vector<std::string> pre_includes;  ///< By the names that NVRTC knows.
  bool includes_others = false;           ///< It includes headers that are not the user's.

  /// What a source with `#line` may have been generated from: the headers in memory that nothing
  /// includes. They are in any language, and are only quoted in reports of faults.
  std::vector<SourceFile> originals;

  /// With `#include MACRO`, only NVRTC can tell which files are read. It then searches
  /// `folders_for_nvrtc` itself, and the result cannot be cached.
  bool has_computed_include = false;
  std::vector<std::filesystem::path> folders_for_nvrtc;
};

/// Normalises a source and reads every header that it might include, whatever its `#if`s say.
Sources gather_sources(std::string_view bytes, const std::string& name, const HeaderSearch& search);

[[noreturn]] void refuse_include_depth(std::string_view header);

}  // namespace cukiln::compiler
