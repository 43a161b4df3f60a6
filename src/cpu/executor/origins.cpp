#include "cpu/executor/origins.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "ptx/linker.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {

std::string counted(U64 count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_thread(const LaunchShape& shape, U32 thread) {
  const auto [x, y, z] = ThreadPlace{shape, {}, thread}.thread_index();
  return format("({}, {}, {})", x, y, z);
}

std::string source_name(const std::string& linked_symbol) {
  std::string symbol(ptx::original_name(linked_symbol));
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return symbol;
  const std::string_view name = demangled.get();
  return std::string(name.substr(name.rfind(':') + 1));
}

}  // namespace cukiln::cpu
