#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cukiln::toolkit {

/// NVRTC, with headers and linkers of the same major version. They may come from several
/// installations. What only linking needs is empty where it is missing.
struct Toolkit {
  std::filesystem::path nvrtc;
  std::vector<std::filesystem::path> include_dirs;
  std::string identity;  ///< Changes when any part is moved or replaced.
  std::vector<std::filesystem::path> jit_links = {};  ///< Each nvJitLink, in order of preference.
  std::filesystem::path nvvm = {};
  std::filesystem::path libdevice = {};
  std::filesystem::path device_runtime = {};
};

/// The places where a toolkit may be, each kind in order of preference.
struct Places {
  std::filesystem::path chosen;  ///< If given, NVRTC must be here.
  std::vector<std::filesystem::path> package_folders;
  std::vector<std::filesystem::path> system_roots;
};

/// Finds a toolkit without loading any of it. Throws SetupError if there is none.
Toolkit find(const Places& places);

/// The toolkit of this process, found on first use.
const Toolkit& current();

/// Adds folders in which `current` looks for NVIDIA's wheels. Touches no file.
void add_package_folders(std::vector<std::filesystem::path> folders);

}  // namespace cukiln::toolkit
