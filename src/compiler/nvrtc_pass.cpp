#include "compiler/nvrtc_pass.hpp"

#include <algorithm>

#include "compiler/exit_gate.hpp"
#include "compiler/library_calls.hpp"
#include "compiler/source_text.hpp"
#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"
#include "support/legacy_names.hpp"
#include "support/profiler_range.hpp"
#include "support/strings.hpp"
#include "support/thread_locale.hpp"
#include "toolkit/nvrtc.hpp"

namespace cukiln::compiler {
namespace {

using toolkit::Nvrtc;

void check(Nvrtc::Result result) {
  if (result != Nvrtc::Result::success) {
    fail<CompileError>("NVRTC failed with {}.", toolkit::nvrtc().get_error_string(result));
  }
}

class NvrtcProgram {
 public:
  explicit NvrtcProgram(const PassInput& input) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : input.headers) {
      names.push_back(name.c_str());
      texts.push_back(text.c_str());
    }
    const std::string alias = legacy_alias(input.name);
    const std::string source =
        alias == input.name ? input.source : under_name(input.name, input.source);
    check(api_.create_program(&program_, source.c_str(), alias.c_str(),
                              static_cast<int>(names.size()), texts.data(), names.data()));
  }
  NvrtcProgram(const NvrtcProgram&) = delete;
  NvrtcProgram& operator=(const NvrtcProgram&) = delete;
  ~NvrtcProgram() { api_.destroy_program(&program_); }

  Nvrtc::Result compile(const PassInput& input) {
    for (const std::string& expression : input.expressions) {
      check(api_.add_name_expression(program_, expression.c_str()));
    }
    const std::vector<const char*> options = c_strings(input.options);
    return api_.compile_program(program_, static_cast<int>(options.size()), options.data());
  }

  std::string log() const {
    return fetch_text(program_, api_.get_program_log_size, api_.get_program_log);
  }
  std::string ptx() const { return fetch_text(program_, api_.get_ptx_size, api_.get_ptx); }
  std::string cubin() const { return fetch_bytes(program_, api_.get_cubin_size, api_.get_cubin); }
  std::string lto_ir() const {
    return fetch_bytes(program_, api_.get_lto_ir_size, api_.get_lto_ir);
  }

  std::string symbol(const std::string& expression) const {
    const char* symbol = nullptr;
    check(api_.get_lowered_name(program_, expression.c_str(), &symbol));
    return symbol;
  }

 private:
  const Nvrtc& api_ = toolkit::nvrtc();
  Nvrtc::Program* program_ = nullptr;
};

}  // namespace

PassOutput run_nvrtc(const PassInput& input) {
  const ProfilerRange range("NVRTC {}", input.name);
  const CompileInFlight in_flight;
  // NVRTC 12.4 leaves the thread in the C locale, where Python then reads files as ASCII.
  const ThreadLocaleGuard locale;
  NvrtcProgram program(input);
  hold_exit_for_compiles(Tool::nvrtc);
  const Nvrtc::Result result = program.compile(input);
  PassOutput output;
  output.log = to_valid_utf8(program.log());
  if (result == Nvrtc::Result::invalid_option) {
    fail<CompileError>("{} cannot be compiled with these options:\n{}", input.name,
                       trim(output.log));
  }
  if (result != Nvrtc::Result::success) {
    if (trim(output.log).empty()) check(result);
    return output;
  }
  output.succeeded = true;
  output.ptx = program.ptx();
  output.binary = output.ptx.empty() ? program.lto_ir() : program.cubin();
  for (const std::string& expression : input.expressions) {
    output.symbols[expression] = program.symbol(expression);
  }
  return output;
}

toolkit::Version nvrtc_version() {
  const CompileInFlight in_flight;
  return toolkit::nvrtc().version;
}

int nearest_capability(int capability) {
  const CompileInFlight in_flight;
  int count = 0;
  check(toolkit::nvrtc().get_num_supported_archs(&count));
  std::vector<int> capabilities(count);
  check(toolkit::nvrtc().get_supported_archs(capabilities.data()));
  const auto newer = std::ranges::upper_bound(capabilities, capability);
  if (newer == capabilities.begin()) {
    fail<SetupError>("NVRTC {} cannot compile for compute capability {}.{}.",
                     toolkit::nvrtc().version.text(), capability / 10, capability % 10);
  }
  return *std::prev(newer);
}

}  // namespace cukiln::compiler
