#include "toolkit/toolkit.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <mutex>
#include <optional>

#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/shared_library.hpp"
#include "support/system.hpp"

namespace cukiln::toolkit {
namespace {

using Path = std::filesystem::path;

// The layout under a root, which is the same for NVIDIA's wheels and for its installer.
constexpr const char* wheel_root = "nvidia/cu13";
constexpr const char* nvrtc_library = "libnvrtc.so.13";
constexpr const char* runtime_library = "libcudart.so.13";
constexpr std::array library_folders = {"lib", "lib64"};

/// Headers that are installed together, and one file by which to recognise them.
struct HeaderSet {
  const char* folder;
  const char* marker;
};

constexpr std::array header_sets = {
    HeaderSet{"include", "cuda_runtime.h"},
    HeaderSet{"include", "crt/host_defines.h"},
    HeaderSet{"include/cccl", "cuda/std/version"},
    HeaderSet{"include", "curand_kernel.h"},
};

struct Root {
  Path folder;
  bool is_wheel = false;
};

std::vector<Root> roots_in(const Places& places) {
  std::vector<Root> roots;
  const auto add = [&](const Path& folder, bool is_wheel) {
    std::error_code no_working_folder;
    const Path absolute = std::filesystem::absolute(folder, no_working_folder);
    if (!absolute.empty() && std::ranges::count(roots, absolute, &Root::folder) == 0) {
      roots.push_back({absolute, is_wheel});
    }
  };
  if (!places.chosen.empty()) add(places.chosen, false);
  for (const Path& folder : places.package_folders) {
    if (!folder.empty()) add(folder / wheel_root, true);
  }
  for (const Path& folder : places.system_roots) add(folder, false);
  return roots;
}

std::optional<Path> find_library(const Path& root, const char* name) {
  for (const char* folder : library_folders) {
    if (Path library = root / folder / name; stamp_of(library)) return library;
  }
  return std::nullopt;
}

/// Whether a root exists and is of our major version, which its path or a library's name shows.
bool is_usable(const Root& root) {
  std::error_code missing;
  if (root.is_wheel) return std::filesystem::is_directory(root.folder, missing);
  return find_library(root.folder, nvrtc_library) || find_library(root.folder, runtime_library);
}

/// Makes `file` part of the toolkit's identity, if it exists.
bool adopt(Toolkit& toolkit, const Path& file) {
  const auto stamp = stamp_of(file);
  if (stamp) toolkit.identity += format("{} {} {}\n", file.string(), stamp->size, stamp->modified);
  return stamp.has_value();
}

void add_linking_parts(Toolkit& toolkit, const Path& root) {
  const auto take = [&](Path& part, const std::optional<Path>& file) {
    if (part.empty() && file && adopt(toolkit, *file)) part = *file;
  };
  if (const auto jit_link = find_library(root, "libnvJitLink.so.13")) {
    take(toolkit.jit_links.emplace_back(), jit_link);
  }
  for (const Path& folder : {root, root / "nvvm"}) {
    take(toolkit.nvvm, find_library(folder, "libnvvm.so.4"));
  }
  take(toolkit.libdevice, root / "nvvm/libdevice/libdevice.10.bc");
  take(toolkit.device_runtime, find_library(root, "libcudadevrt.a"));
}

/// Takes each set of headers from the first root that has it. PyTorch's wheels, for one, bring
/// NVRTC but not CCCL.
Toolkit assemble(const Path& nvrtc, const std::vector<Root>& roots) {
  Toolkit toolkit{nvrtc, {}, {}};
  adopt(toolkit, nvrtc);
  std::vector<HeaderSet> missing(header_sets.begin(), header_sets.end());
  for (const Root& root : roots) {
    add_linking_parts(toolkit, root.folder);
    std::erase_if(missing, [&](const HeaderSet& set) {
      const Path folder = root.folder / set.folder;
      if (!adopt(toolkit, folder / set.marker)) return false;
      if (std::ranges::count(toolkit.include_dirs, folder) == 0) {
        toolkit.include_dirs.push_back(folder);
      }
      return true;
    });
  }
  return toolkit;
}

[[noreturn]] void refuse_missing(const std::vector<Root>& roots) {
  std::string looked_in;
  for (const Root& root : roots) looked_in += "\n  " + to_valid_utf8(root.folder.string());
  fail<SetupError>(
      "NVRTC, the CUDA 13 compiler, was not found. Looked for {} under:{}\nInstall it with `pip "
      "install 'nvidia-cuda-nvrtc==13.*' 'nvidia-cuda-runtime==13.*' 'nvidia-cuda-crt==13.*' "
      "'nvidia-cuda-cccl==13.*'`, or set CUKILN_CUDA_ROOT to the root of a toolkit.",
      nvrtc_library, looked_in);
}

struct Search {
  std::mutex mutex;
  std::vector<Path> package_folders;
  std::optional<Toolkit> found;
};

Search& search() {
  static auto* const instance = new Search;  // Never destroyed: threads may outlive `main`.
  return *instance;
}

Places places_of_this_process(std::vector<Path> package_folders) {
  Places places{environment("CUKILN_CUDA_ROOT").value_or(""), std::move(package_folders), {}};
  places.package_folders.push_back(SharedLibrary::own_folder().parent_path());
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const auto root = environment(variable)) places.system_roots.emplace_back(*root);
  }
  places.system_roots.emplace_back("/usr/local/cuda");
  return places;
}

}  // namespace

Toolkit find(const Places& places) {
  if (!places.chosen.empty() && !find_library(places.chosen, nvrtc_library)) {
    fail<SetupError>(
        "CUKILN_CUDA_ROOT is {:?}, which has no {} in {}. Set it to the root of a CUDA 13 "
        "toolkit, or unset it.",
        places.chosen.string(), nvrtc_library, join(library_folders, " or "));
  }
  std::vector<Root> roots = roots_in(places);
  std::erase_if(roots, std::not_fn(is_usable));
  for (auto root = roots.begin(); root != roots.end(); ++root) {
    if (const auto nvrtc = find_library(root->folder, nvrtc_library)) {
      std::rotate(roots.begin(), root, root + 1);  // Its own headers suit it best.
      return assemble(*nvrtc, roots);
    }
  }
  refuse_missing(roots_in(places));
}

const Toolkit& current() {
  auto& [mutex, package_folders, found] = search();
  const std::lock_guard lock(mutex);
  if (!found) found = find(places_of_this_process(package_folders));
  return *found;
}

void add_package_folders(std::vector<Path> folders) {
  const std::lock_guard lock(search().mutex);
  std::ranges::move(folders, std::back_inserter(search().package_folders));
}

}  // namespace cukiln::toolkit
