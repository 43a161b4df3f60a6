#include "compiler/build.hpp"

#include <algorithm>
#include <utility>

#include "compiler/host_code.hpp"
#include "compiler/link_options.hpp"
#include "compiler/log.hpp"
#include "compiler/probe.hpp"
#include "compiler/source_text.hpp"
#include "compiler/stand_ins.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"
#include "support/legacy_names.hpp"
#include "support/paths.hpp"
#include "support/strings.hpp"
#include "toolkit/toolkit.hpp"

namespace cukiln::compiler {
namespace {

/// Machine code where NVRTC knows the device, and otherwise PTX that its driver can finish.
std::string architecture_option(const Target& target, const Options& options) {
  const int nearest = nearest_capability(target.capability);
  if (nearest != target.capability || target.ptx_only) return format("-arch=compute_{}", nearest);
  return "-arch=sm_" + architecture_name(nearest, options);
}

std::vector<std::filesystem::path> header_folders(const Sources& sources) {
  std::vector<std::filesystem::path> folders = sources.folders_for_nvrtc;
  const auto& toolkits = toolkit::current().include_dirs;
  folders.insert(folders.end(), toolkits.begin(), toolkits.end());
  return folders;
}

/// What to add to an error about a missing header, if there is a folder that NVRTC cannot name.
std::string explain_unspellable_folder(const Sources& sources) {
  for (const auto& folder : header_folders(sources)) {
    std::error_code missing;
    if (legacy_spelling(folder) || !is_directory(folder, missing)) continue;
    return format(
        "\n\nNVRTC could not search {}, because the system's code page cannot spell that and it "
        "has no short name. Move it to a path of ASCII characters, or turn on \"Use Unicode "
        "UTF-8\" in Windows' region settings.",
        text_of(folder));
  }
  return "";
}

std::vector<std::string> nvrtc_options(const Sources& sources, const Options& options,
                                       const Target& target) {
  std::vector<std::string> all = {architecture_option(target, options), "-default-device",
                                  "--device-int128"};
  // That release gave NVRTC a cache of its own, for which it would start the driver, and a seed.
  const bool is_recent = nvrtc_version() >= toolkit::Version{12, 9};
  if (is_recent) all.emplace_back("--no-cache");
  const auto user_gave = [&](std::string_view names) {
    return std::ranges::any_of(options.for_nvrtc, [&](std::string_view option) {
      return is_one_of(option.substr(0, option.find('=')), names);
    });
  };
  // Without a seed, the symbols in an anonymous namespace differ from pass to pass.
  if (is_recent && !user_gave("-frandom-seed --frandom-seed")) all.emplace_back("-frandom-seed=1");
  if (target.debug && !user_gave("-G --device-debug")) all.emplace_back("-G");
  if (target.line_info && !target.debug &&
      !user_gave("-G --device-debug -lineinfo --generate-line-info")) {
    all.emplace_back("-lineinfo");
  }
  if (target.is_cpu) all.emplace_back("-D__CUKILN_CPU__");
  for (const std::string& option : options.for_nvrtc) {
    // An older NVRTC refuses a flag that is given twice, with one dash or two.
    const bool is_flag = !is_recent && option.size() > 1 && !contains(option, "=") &&
                         !is_one_of(option.substr(0, 2), "-D -U");
    if (!is_flag || !(std::ranges::count(all, option) || std::ranges::count(all, "-" + option) ||
                      std::ranges::count(all, option.substr(1)))) {
      all.push_back(option);
    }
  }
  for (const auto& folder : header_folders(sources)) {
    if (const auto spelling = legacy_spelling(folder)) all.push_back("-I" + *spelling);
  }
  for (const std::string& header : sources.pre_includes) all.push_back("--pre-include=" + header);
  return all;
}

/// A header that is missing may be one of a set that the toolkit lacks.
void require_toolkit_headers(std::string_view log) {
  using enum toolkit::Part;
  constexpr std::pair<toolkit::Part, std::string_view> starts[] = {
      {runtime_headers, "cuda_ cooperative_groups cuComplex.h mma.h vector_ math_constants.h"},
      {crt_headers, "crt/"},
      {cccl_headers, "cuda/ cub/ thrust/ nv/"},
      {curand_headers, "curand"}};
  for (const auto& [part, list] : starts) {
    for (const std::string_view start : split(list, ' ')) {
      if (contains(log, format("open source file \"{}", start)))
        toolkit::current().required_file(part);
    }
  }
}

[[noreturn]] void refuse_source(std::string_view log, std::string_view if_header_is_missing) {
  require_toolkit_headers(log);
  fail<CompileError>("{}{}{}", restore_main(users_part(log)),
                     explain_removed_feature(log).value_or(explain_host_code(log)),
                     contains(log, "open source file") ? if_header_is_missing : "");
}

}  // namespace

Build::Build(const Sources& sources, const Options& options, const Target& target)
    : source_(forbid_main(sources.main.text)),
      folder_advice_(explain_unspellable_folder(sources)),
      names_int64_(contains(source_, "int64_t")),
      wants_lto_ir_(options.optimizes_at_link && !target.ptx_only) {
  require_shallow(sources.main.text, sources.main.name);
  input_.name = sources.main.name;
  input_.options = nvrtc_options(sources, options, target);
  for (const auto& [name, display_name, text] : sources.headers) {
    require_shallow(text, display_name);
    input_.headers[name] = under_name(display_name, text) + '\n';
    names_int64_ |= contains(text, "int64_t");
  }
  if (sources.includes_others) add_stand_ins();
  if (options.is_relocatable || options.optimizes_at_link) make_relocatable();
}

PassOutput Build::run(std::vector<std::string> expressions) {
  while (true) {
    PassOutput output = attempt(expressions);
    if (output.succeeded) return with_lto_ir(std::move(output));
    if (expressions.empty() || !mentions_probe(output.log))
      refuse_source(output.log, folder_advice_);
    // Give up as little as possible: the expressions at fault, or else the probes, or else all.
    const std::set<std::string> blamed = blamed_expressions(output.log);
    const auto is_blamed = [&](const std::string& one) { return blamed.contains(one); };
    if (!blames_source(output.log) && std::erase_if(expressions, is_blamed) != 0) continue;
    if (std::erase_if(expressions, mentions_probe) == 0) expressions.clear();
  }
}

PassOutput Build::run_requiring(const std::string& required, const std::string& probe) {
  PassOutput output = attempt({required, probe});
  if (!output.succeeded) output = attempt({required});
  return output.succeeded ? with_lto_ir(std::move(output)) : output;
}

/// NVRTC gives LTO-IR only in place of PTX, which shows the symbols, so that takes another pass.
PassOutput Build::with_lto_ir(PassOutput output) const {
  if (!wants_lto_ir_) return output;
  PassInput input = input_;
  input.options.emplace_back("-dlto");
  PassOutput for_lto = run_nvrtc(input);
  if (!for_lto.succeeded) refuse_source(for_lto.log, folder_advice_);
  output.binary = std::move(for_lto.binary);
  return output;
}

PassOutput Build::attempt(const std::vector<std::string>& expressions) {
  const bool needs_probe = std::ranges::any_of(expressions, mentions_probe);
  input_.expressions = expressions;
  PassOutput output;
  do {
    input_.source = source_ + (needs_probe ? probe_text() : "\n\n");
    output = run_nvrtc(input_);
  } while (!output.succeeded &&
           (add_implicit_headers(output.log) || allow_register(output.log) ||
            allow_device_runtime(output.log) || make_way_for_old_cccl(output.log)));
  if (!output.succeeded && names_int64_ && blames_source(output.log))
    return try_long_int64(std::move(output));
  return output;
}

/// Before CUDA 12.6, CCCL has a "climits" and the like of its own, which our stand-ins would hide.
bool Build::make_way_for_old_cccl(std::string_view log) {
  if (nvrtc_version() >= toolkit::Version{12, 6} || !contains(log, "libcxx")) return false;
  const auto is_in_the_way = [&](const auto& header) {
    const auto& [name, text] = header;
    return !contains(name, ".") && built_in_header(name) == text &&
           !contains(source_, format("<{}>", name));
  };
  // Only once, since a missing name brings them all back.
  return !std::exchange(has_made_way_, true) && std::erase_if(input_.headers, is_in_the_way) != 0;
}

void Build::make_relocatable() {
  is_relocatable_ = true;
  input_.options.emplace_back("-rdc=true");
}

/// NVRTC declares the device runtime only for relocatable code, and then leaves out the definition
/// of the `cudaMalloc` that takes any pointer.
bool Build::allow_device_runtime(std::string_view log) {
  constexpr std::string_view typed_malloc =
      "\n\ntemplate <class _Tp> static __inline__ __device__ cudaError_t cudaMalloc(_Tp** __p, "
      "size_t __n) "
      "{ return cudaMalloc((void**)__p, __n); }";
  if (!is_relocatable_ && asks_for_device_runtime(log)) {
    make_relocatable();
    return true;
  }
  if (!contains(log, "\"cudaMalloc(T **, size_t)") || source_.ends_with(typed_malloc)) return false;
  source_ += typed_malloc;
  return true;
}

/// C++17 dropped the keyword, but nvcc still takes it.
bool Build::allow_register(std::string_view log) {
  constexpr const char* option = "-Dregister=";
  if (!contains(log, "\"register\" storage class") ||
      std::ranges::count(input_.options, option) != 0)
    return false;
  input_.options.emplace_back(option);
  return true;
}

/// The toolkit's headers make `int64_t` a `long long` under NVRTC, so that is tried first. Code
/// from Linux may rely on its being `long`, as `min(n, 4L)` does.
PassOutput Build::try_long_int64(PassOutput failure) {
  input_.options.emplace_back("-D__CUKILN_INT64_IS_LONG");
  PassOutput output = run_nvrtc(input_);
  if (output.succeeded || !blames_source(output.log)) {
    names_int64_ = false;
    return output;
  }
  input_.options.pop_back();
  return failure;
}

/// Waiting for the error costs other sources nothing, and leaves them free to define these names.
bool Build::add_implicit_headers(std::string_view log) {
  bool added = false;
  for (const std::string& name : missing_names(log)) {
    const auto header = implicit_header_for(name);
    if (!header || !implicit_headers_.insert(*header).second) continue;
    input_.options.insert(input_.options.begin(), format("--pre-include={}", *header));
    added = true;
  }
  if (added) add_stand_ins();
  return added;
}

void Build::add_stand_ins() {
  for (const auto& [name, text] : built_in_headers()) {
    input_.headers.try_emplace(std::string(name), text);
  }
}

}  // namespace cukiln::compiler
