#include "compiler/link_options.hpp"

#include <algorithm>
#include <map>

#include "compiler/nvrtc_pass.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

struct Translation {
  std::map<std::string, bool> arithmetic;  ///< The same for libNVVM and nvJitLink.
  std::vector<std::string> for_assembler;
  std::vector<std::string> unknown;

  explicit Translation(const Options& options) {
    for (const std::string& option : options.for_nvrtc) {
      const std::size_t equals = std::min(option.find('='), option.size());
      const std::size_t start = std::min(option.find_first_not_of('-'), equals);
      if (!take(option.substr(start, equals - start),
                option.substr(std::min(equals + 1, option.size()))))
        unknown.push_back(option);
    }
  }

  bool take(const std::string& name, std::string_view value) {
    if (is_one_of(name, "ftz prec-div prec-sqrt fmad")) {
      arithmetic[name == "fmad" ? "fma" : name] = is_one_of(value, "true 1");
    } else if (name == "use_fast_math") {
      arithmetic.insert({{"ftz", true}, {"prec-div", false}, {"prec-sqrt", false}});
    } else if (name == "maxrregcount") {
      for_assembler.push_back(format("-maxrregcount={}", value));
    } else if (name == "ptxas-options") {
      const std::string list = replace_all(value, " ", ",");
      for (const std::string_view item : split(list, ',')) {
        if (!item.empty()) for_assembler.push_back(format("-Xptxas={}", item));
      }
    } else if (is_one_of(name, "G device-debug")) {
      for_assembler.emplace_back("-g");
    } else if (is_one_of(name, "lineinfo generate-line-info")) {
      for_assembler.emplace_back("-lineinfo");
    } else {
      return is_one_of(name, "w disable-warnings");
    }
    return true;
  }

  std::vector<std::string> with_arithmetic(std::vector<std::string> all) const {
    for (const auto& [name, is_on] : arithmetic) all.push_back(format("-{}={:d}", name, is_on));
    return all;
  }
};

}  // namespace

std::string architecture_name(int capability, const Options& options) {
  for (const char suffix : {'a', 'f'}) {
    std::string specific = format("{}{}", capability, suffix);
    if (std::ranges::count(options.architectures, specific) != 0) return specific;
  }
  return format("{}", capability);
}

std::vector<std::string> nvvm_options(const Options& options, const Target& target) {
  // Every toolkit knows these GPUs, so for them NVRTC need not be loaded and asked.
  const int capability =
      target.capability <= 90 ? target.capability : nearest_capability(target.capability);
  const bool is_exact = capability == target.capability && !target.ptx_only;
  const std::string architecture = architecture_name(capability, is_exact ? options : Options{});
  std::vector<std::string> all = {"-arch=compute_" + architecture};
  if (target.debug) all.emplace_back("-opt=0");
  return Translation(options).with_arithmetic(std::move(all));
}

std::vector<std::string> jit_link_options(const Options& options, const Target& target,
                                          toolkit::Version linker) {
  const Translation translation(options);
  std::vector<std::string> all = {"-arch=sm_" + architecture_name(target.capability, options)};
  // With a cache of its own, nvJitLink would start the driver.
  if (linker >= toolkit::Version{12, 6}) all.emplace_back("-no-cache");
  std::ranges::copy(translation.for_assembler, std::back_inserter(all));
  if (target.line_info && std::ranges::count(all, "-lineinfo") + std::ranges::count(all, "-g") == 0)
    all.emplace_back("-lineinfo");
  return translation.with_arithmetic(std::move(all));
}

void require_link_options(const Options& options) {
  const std::vector<std::string> unknown = Translation(options).unknown;
  if (unknown.empty()) return;
  fail<CompileError>("The option {:?} means nothing to the linker, and no input is CUDA C++.",
                     unknown.front());
}

}  // namespace cukiln::compiler
