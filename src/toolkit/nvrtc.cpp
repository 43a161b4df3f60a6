#include "toolkit/nvrtc.hpp"

#include "support/format.hpp"
#include "toolkit/library.hpp"
#include "toolkit/toolkit.hpp"

namespace cukiln::toolkit {
namespace {

/// NVRTC opens this library by its bare name, and not every build looks in its own folder.
void preload_builtins(const std::filesystem::path& nvrtc_file, const Nvrtc& api) {
  int major = 0;
  int minor = 0;
  api.version(&major, &minor);
  const Library builtins(
      "NVRTC", nvrtc_file.parent_path() / format("libnvrtc-builtins.so.{}.{}", major, minor));
}

Nvrtc load(const std::filesystem::path& file) {
  const Library library("NVRTC", file);
  Nvrtc api{};
  library.bind("nvrtcVersion", api.version);
  preload_builtins(file, api);
  library.bind("nvrtcGetErrorString", api.get_error_string);
  library.bind("nvrtcGetNumSupportedArchs", api.get_num_supported_archs);
  library.bind("nvrtcGetSupportedArchs", api.get_supported_archs);
  library.bind("nvrtcCreateProgram", api.create_program);
  library.bind("nvrtcDestroyProgram", api.destroy_program);
  library.bind("nvrtcAddNameExpression", api.add_name_expression);
  library.bind("nvrtcCompileProgram", api.compile_program);
  library.bind("nvrtcGetLoweredName", api.get_lowered_name);
  library.bind("nvrtcGetProgramLogSize", api.get_program_log_size);
  library.bind("nvrtcGetProgramLog", api.get_program_log);
  library.bind("nvrtcGetPTXSize", api.get_ptx_size);
  library.bind("nvrtcGetPTX", api.get_ptx);
  library.bind("nvrtcGetCUBINSize", api.get_cubin_size);
  library.bind("nvrtcGetCUBIN", api.get_cubin);
  library.bind("nvrtcGetLTOIRSize", api.get_lto_ir_size);
  library.bind("nvrtcGetLTOIR", api.get_lto_ir);
  return api;
}

}  // namespace

const Nvrtc& nvrtc() {
  static const Nvrtc api = load(current().nvrtc);
  return api;
}

}  // namespace cukiln::toolkit
