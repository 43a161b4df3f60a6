#include "toolkit/jit_link.hpp"

#include "cukiln/error.hpp"
#include "support/format.hpp"
#include "toolkit/library.hpp"

namespace cukiln::toolkit {
namespace {

JitLink load(const std::filesystem::path& file) {
  const Library library("nvJitLink", file);
  JitLink api{};
  JitLink::Result (*get_version)(unsigned* major, unsigned* minor) = nullptr;
  library.bind("nvJitLinkVersion", get_version);
  unsigned major = 0;
  get_version(&major, &api.minor_version);
  // Each release keeps the entry points of those before it.
  library.bind("__nvJitLinkCreate_13_0", api.create);
  library.bind("__nvJitLinkDestroy_13_0", api.destroy);
  library.bind("__nvJitLinkAddData_13_0", api.add_data);
  library.bind("__nvJitLinkComplete_13_0", api.complete);
  library.bind("__nvJitLinkGetLinkedCubinSize_13_0", api.get_linked_cubin_size);
  library.bind("__nvJitLinkGetLinkedCubin_13_0", api.get_linked_cubin);
  library.bind("__nvJitLinkGetErrorLogSize_13_0", api.get_error_log_size);
  library.bind("__nvJitLinkGetErrorLog_13_0", api.get_error_log);
  library.bind("__nvJitLinkGetInfoLogSize_13_0", api.get_info_log_size);
  library.bind("__nvJitLinkGetInfoLog_13_0", api.get_info_log);
  return api;
}

}  // namespace

JitLink load_jit_link(const Toolkit& toolkit, unsigned least_minor_version) {
  if (toolkit.jit_links.empty()) refuse_missing_part("nvJitLink", "nvidia-nvjitlink");
  for (const std::filesystem::path& file : toolkit.jit_links) {
    if (const JitLink api = load(file); api.minor_version >= least_minor_version) return api;
  }
  fail<SetupError>(
      "nvJitLink at {0:?} is older than NVRTC 13.{1}, whose code it would have to link. Update it "
      "with `pip install 'nvidia-nvjitlink==13.{1}.*'`.",
      toolkit.jit_links.front().string(), least_minor_version);
}

}  // namespace cukiln::toolkit
