#include "toolkit/nvrtc.hpp"

#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"
#include "support/shared_library.hpp"
#include "toolkit/toolkit.hpp"

namespace cukiln::toolkit {
namespace {

[[noreturn]] void refuse(const std::filesystem::path& file, std::string_view reason) {
  fail<SetupError>(
      "NVRTC at {:?} is unusable: {}. Reinstall it, or set CUKILN_CUDA_ROOT to another toolkit.",
      file.string(), to_valid_utf8(reason));
}

SharedLibrary open(const std::filesystem::path& file) {
  std::string why_not;
  const auto library = SharedLibrary::open(file, why_not);
  if (!library) refuse(file, why_not);
  return *library;
}

/// NVRTC opens this library by its bare name, and not every build looks in its own folder.
void preload_builtins(const std::filesystem::path& nvrtc_file, const SharedLibrary& library) {
  Nvrtc::Result (*get_version)(int* major, int* minor) = nullptr;
  if (!library.bind("nvrtcVersion", get_version)) refuse(nvrtc_file, "it has no nvrtcVersion");
  int major = 0;
  int minor = 0;
  get_version(&major, &minor);
  open(nvrtc_file.parent_path() / format("libnvrtc-builtins.so.{}.{}", major, minor));
}

Nvrtc load(const std::filesystem::path& file) {
  const SharedLibrary library = open(file);
  preload_builtins(file, library);
  const auto bind = [&](const char* symbol, auto& function) {
    if (!library.bind(symbol, function)) refuse(file, format("it has no {}", symbol));
  };
  Nvrtc api{};
  bind("nvrtcGetErrorString", api.get_error_string);
  bind("nvrtcGetNumSupportedArchs", api.get_num_supported_archs);
  bind("nvrtcGetSupportedArchs", api.get_supported_archs);
  bind("nvrtcCreateProgram", api.create_program);
  bind("nvrtcDestroyProgram", api.destroy_program);
  bind("nvrtcAddNameExpression", api.add_name_expression);
  bind("nvrtcCompileProgram", api.compile_program);
  bind("nvrtcGetLoweredName", api.get_lowered_name);
  bind("nvrtcGetProgramLogSize", api.get_program_log_size);
  bind("nvrtcGetProgramLog", api.get_program_log);
  bind("nvrtcGetPTXSize", api.get_ptx_size);
  bind("nvrtcGetPTX", api.get_ptx);
  bind("nvrtcGetCUBINSize", api.get_cubin_size);
  bind("nvrtcGetCUBIN", api.get_cubin);
  return api;
}

}  // namespace

const Nvrtc& nvrtc() {
  static const Nvrtc api = load(current().nvrtc);
  return api;
}

}  // namespace cukiln::toolkit
