#pragma once

// Source lines in machine code, for Nsight Compute and compute-sanitizer.

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "compiler/compiler.hpp"
#include "compiler/options.hpp"
#include "compiler/sources.hpp"

namespace cukiln::compiler {

/// Whether one of those tools started this process.
bool runs_under_kernel_tool();

/// The target, asking for lines if it takes machine code and a tool is there to read them.
Target as_tools_need(Target target);

/// The file that a line table gives for each name in the sources. A tool reads the text from there,
/// so whatever is not on disk as it was compiled gets a copy in the cache folder.
class LineTableFiles {
 public:
  /// Has no files, and changes nothing, unless the compile gives machine code with lines.
  LineTableFiles(const Sources& sources, const Options& options, const Target& target);

  bool empty() const { return paths_.empty(); }

  /// For the cache's key, since the image holds the paths.
  std::string key() const;

  Sources with_paths(Sources sources) const;

  /// A compiler's message, with the user's own names again.
  std::string with_names(std::string message) const;

 private:
  std::map<std::string, std::string> paths_;
};

/// Removes the copies in a cache folder. A later compile writes them again, also on a hit.
void remove_source_copies(const std::filesystem::path& cache_folder);

}  // namespace cukiln::compiler
