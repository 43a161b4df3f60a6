// `fuzzer --target=NAME`, with libFuzzer's own arguments, fuzzes one target.

#include <cstdint>
#include <cstdio>
#include <span>
#include <utility>

#include "targets.hpp"

namespace {

using namespace cukiln;
using Target = void (*)(std::string_view);

constexpr std::pair<const char*, Target> targets[] = {{"ptx_run", fuzz::ptx_run},
                                                      {"ptx_link", fuzz::ptx_link},
                                                      {"text", fuzz::text},
                                                      {"source", fuzz::source},
                                                      {"log", fuzz::log},
                                                      {"options", fuzz::options},
                                                      {"symbols", fuzz::symbols},
                                                      {"cache", fuzz::cache},
                                                      {"binaries", fuzz::binaries},
                                                      {"operator_form", fuzz::operator_form},
                                                      {"rules", fuzz::rules},
                                                      {"tensorrt_fields", fuzz::tensorrt_fields},
                                                      {"argument_format", fuzz::argument_format},
                                                      {"pickles", fuzz::pickles}};

Target chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    for (const auto& [name, target] : targets) {
      if (argument == std::string("--target=") + name) chosen = target;
    }
  }
  if (chosen != nullptr) return 0;
  for (const auto& [name, target] : targets) std::printf("--target=%s\n", name);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  fuzz::attempt([&] { chosen({reinterpret_cast<const char*>(bytes), size}); });
  return 0;
}
// NOLINTEND(readability-identifier-naming)
