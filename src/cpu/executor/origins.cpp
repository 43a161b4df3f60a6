#include "cpu/executor/origins.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "support/format.hpp"

namespace cukiln::cpu {

std::string describe_origin(const ptx::Module& module, const ptx::Instruction& instruction) {
  const auto describe = [&](ptx::Location location) {
    const auto file = module.files.find(location.file);
    return format("{}:{}", file != module.files.end() ? file->second : "?", location.line);
  };
  const ptx::Location location = instruction.origin.location;
  ptx::Location inlined_at;
  for (auto call = instruction.origin.inlined_at; call;) {
    inlined_at = module.inlined_calls[*call].location;
    call = module.inlined_calls[*call].inlined_at;
  }
  if (location.line == 0 && inlined_at.line == 0) return format("PTX line {}", instruction.line);
  if (inlined_at.line == 0) return describe(location);
  if (location.line == 0) return describe(inlined_at);
  return format("{} (inlined at {})", describe(location), describe(inlined_at));
}

std::string describe_thread(const LaunchShape& shape, U32 thread) {
  const auto [x, y, z] = ThreadPlace{shape, {}, thread}.thread_index();
  return format("({}, {}, {})", x, y, z);
}

std::string source_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return symbol;
  const std::string_view name = demangled.get();
  return std::string(name.substr(name.rfind(':') + 1));
}

}  // namespace cukiln::cpu
