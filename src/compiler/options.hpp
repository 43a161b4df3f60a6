#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cukiln::compiler {

/// A user's options, sorted by who acts on them.
struct Options {
  std::vector<std::string> for_nvrtc;
  std::vector<std::filesystem::path> include_dirs;
  std::vector<std::string> pre_includes;
  std::vector<std::string> architectures;  ///< Such as "90a". Only their suffixes count.
  bool is_relocatable = false;             ///< -rdc=true
  bool optimizes_at_link = false;          ///< -dlto
  bool refuses_warnings = false;           ///< -Werror, which NVRTC 13.0 lacks.

  // For the PyCUDA layer.
  bool follows_nvcc = false;        ///< Later options are read as by nvcc, where NVRTC differs.
  bool prefers_extern_c = false;    ///< See c_linkage.hpp.
  bool consults_assembler = false;  ///< See assembler.hpp.
  bool skips_cache = false;
  std::filesystem::path cache_folder;  ///< Empty for the user's own.
};

/// Reads options in NVRTC's or nvcc's spelling. Throws CompileError for one that cannot work;
/// NVRTC itself reports those that nobody knows.
Options parse_options(const std::vector<std::string>& arguments);

}  // namespace cukiln::compiler
