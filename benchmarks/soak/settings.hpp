#pragma once

#include <charconv>
#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace soak {

inline constexpr const char* usage = R"(soak [OPTION NUMBER]...
  --threads 16  --launches 10000000  --compiles 10000  --seconds 3600
      It ends when both counts are reached, or else at the time limit.
  --heap-kib 2048  --resident-kib 32768  --device-kib 32768
      The most that each may grow after the warm-up.
  --leak 0
      With 1 it keeps its arrays and modules, and so must fail.)";

struct Settings {
  /// Throws std::invalid_argument.
  explicit Settings(std::span<char* const> words) {
    const std::map<std::string_view, std::uint64_t*> options{
        {"--threads", &threads},       {"--launches", &launches},        {"--compiles", &compiles},
        {"--seconds", &seconds},       {"--heap-kib", &heap_kib},        {"--leak", &leak},
        {"--device-kib", &device_kib}, {"--resident-kib", &resident_kib}};
    for (std::size_t i = 0; i < words.size(); i += 2) {
      const auto option = options.find(words[i]);
      if (option == options.end()) refuse(words[i], "is not an option");
      const std::string_view text = i + 1 < words.size() ? words[i + 1] : "";
      const auto [end, error] = std::from_chars(text.begin(), text.end(), *option->second);
      if (error != std::errc() || end != text.end()) refuse(words[i], "needs a whole number");
    }
    if (threads == 0 || threads > 1024) refuse("--threads", "must be from 1 to 1024");
    if (seconds == 0) refuse("--seconds", "must be at least 1");
    if (launches == 0 && compiles == 0) refuse("--launches", "or --compiles must be at least 1");
  }

  std::uint64_t threads = 16;
  std::uint64_t launches = 10'000'000;
  std::uint64_t compiles = 10'000;
  std::uint64_t seconds = 3600;
  std::uint64_t heap_kib = 2048;  // NVRTC itself keeps 1.3 MiB from ten thousand compiles.
  std::uint64_t resident_kib = 32768;
  std::uint64_t device_kib = 32768;  // A GPU's pool grows in steps of this size.
  std::uint64_t leak = 0;

 private:
  [[noreturn]] static void refuse(const std::string& option, const char* problem) {
    throw std::invalid_argument(option + " " + problem + "\n" + usage);
  }
};

}  // namespace soak
