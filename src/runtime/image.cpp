#include "runtime/image.hpp"

#include <algorithm>
#include <array>

#include "compiler/line_table.hpp"
#include "compiler/linking.hpp"
#include "cukiln/error.hpp"
#include "runtime/waiter.hpp"
#include "support/format.hpp"
#include "support/profiler_range.hpp"

namespace cukiln::detail {

using driver::Status;

namespace {

/// CU_JIT_GENERATE_LINE_INFO, for the PTX that the driver itself assembles.
constexpr auto keep_lines = static_cast<driver::JitOption>(13);

/// A driver refuses the PTX of a newer toolkit, but takes its machine code. Empty if there is none
/// to be had.
std::string as_machine_code(const std::string& code, std::string_view name,
                            const compiler::Target& target) {
  try {
    return compiler::link({compiler::identify(std::string(name), code)}, {}, target).code;
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

LoadedImage::LoadedImage(DeviceState& device, const std::string& code, std::string_view name)
    : device(device) {
  const ProfilerRange range("load {} on {}: {} bytes", name, device.id, code.size());
  std::string log(8192, '\0');
  const auto load = [&](const std::string& image) {
    std::array options{driver::JitOption::error_log, driver::JitOption::error_log_size, keep_lines};
    std::array<void*, 3> values{log.data(), reinterpret_cast<void*>(log.size() - 1),
                                reinterpret_cast<void*>(1)};
    const bool wants_lines = !device.target.ptx_only && compiler::runs_under_kernel_tool();
    return device.api.module_load(&handle_, image.c_str(), options.size() - (wants_lines ? 0 : 1),
                                  options.data(), values.data());
  };
  Status status = load(code);
  if (status == Status::unsupported_ptx_version && !device.target.ptx_only) {
    const std::string assembled = as_machine_code(code, name, device.target);
    if (!assembled.empty()) status = load(assembled);
  }
  if (status == Status::success) {
    device.waiter->note_image(code);
    return;
  }
  if (is_fault(status) || status == Status::out_of_memory) device.raise(status, "loading a module");

  std::string cause = device.explain(status);
  log.resize(log.find('\0'));
  if (!log.empty() && cause.find(log) == std::string::npos) cause += "\n" + log;
  if (status == Status::no_binary_for_gpu && !device.target.ptx_only) {
    cause += format("\nBuild it with -arch=sm_{}, or as PTX.", device.target.capability);
  } else if (status == Status::unsupported_ptx_version) {
    cause += "\nThe PTX is newer than the driver. Update the driver, or load a cubin.";
  }
  fail<CompileError>("{} does not load on {}: {}", name, device.id, cause);
}

LoadedImage::~LoadedImage() {
  clean_up(device, [&] { driver::insist(device.api.module_unload, handle_); });
}

std::vector<std::string> LoadedImage::kernel_symbols() const {
  constexpr std::string_view doing = "listing a module's kernels";
  unsigned count = 0;
  device.check(device.api.module_function_count(&count, handle_), doing);
  std::vector<driver::Function> functions(count);
  if (count != 0)
    device.check(device.api.module_functions(functions.data(), count, handle_), doing);
  std::vector<std::string> symbols;
  for (driver::Function function : functions) {
    const char* symbol = nullptr;
    device.check(device.api.function_name(&symbol, function), doing);
    symbols.emplace_back(symbol);
  }
  std::ranges::sort(symbols);
  return symbols;
}

driver::Function LoadedImage::function(const compiler::Signature& kernel) const {
  driver::Function function = nullptr;
  const Status status = device.api.module_function(&function, handle_, kernel.symbol.c_str());
  if (status == Status::not_supported || status == Status::invalid_ptx) {
    fail<CompileError>("{} cannot run on {}: {}", kernel.name, device.id, device.explain(status));
  }
  device.check(status, "loading a kernel");
  return function;
}

std::optional<VariableLocation> LoadedImage::variable(const std::string& symbol) const {
  VariableLocation location;
  const Status status =
      device.api.module_variable(&location.address, &location.bytes, handle_, symbol.c_str());
  if (status == Status::not_found) return std::nullopt;
  device.check(status, "finding a variable");
  return location;
}

}  // namespace cukiln::detail
