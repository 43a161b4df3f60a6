#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "cukiln/kernel.hpp"

namespace cukiln {

/// The value of a macro or a template argument: an integer, a bool, or C++ text such as "float".
class CUKILN_API Constant {
 public:
  template <std::integral T>
  Constant(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      text_ = value ? "true" : "false";
    } else {
      text_ = std::to_string(value);
    }
  }
  Constant(const char* text) : text_(text) {}
  Constant(std::string text) : text_(std::move(text)) {}

  const std::string& text() const { return text_; }
  /// Throws ArgumentError if it is not an integer.
  std::int64_t integer() const;

 private:
  std::string text_;
};

using Constants = std::map<std::string, Constant>;

/// What `Kernel::tune` tries, and what it takes for the same result.
struct TuneOptions {
  /// The values of each macro or template parameter. Every combination is tried.
  std::map<std::string, std::vector<Constant>> constants = {};
  /// The launches to try with one combination. None leaves it out.
  std::function<std::vector<LaunchConfig>(const Constants&)> launches = {};
  /// Floats agree within `atol + rtol * |first|`. The defaults follow the dtype and the results.
  std::optional<double> rtol = {};
  std::optional<double> atol = {};
  /// Parameters and variables whose contents may differ between candidates.
  std::vector<std::string> scratch = {};
};

/// The quickest candidate, ready to call.
class TunedLauncher : public Launcher {
 public:
  TunedLauncher(Launcher launcher, Constants constants, std::string table, bool was_remembered)
      : Launcher(std::move(launcher)),
        constants_(std::move(constants)),
        table_(std::move(table)),
        was_remembered_(was_remembered) {}

  const Constants& constants() const { return constants_; }
  /// Each candidate with its time, or with why it was passed over. For people to read.
  const std::string& table() const { return table_; }
  /// Whether the choice came from the disk cache, so that nothing ran.
  bool was_remembered() const { return was_remembered_; }

 private:
  Constants constants_;
  std::string table_;
  bool was_remembered_;
};

namespace detail {
CUKILN_API TunedLauncher tune(const Kernel& kernel, const TuneOptions& options,
                              std::span<const Argument> arguments);
}

template <class... Values>
TunedLauncher Kernel::tune(const TuneOptions& options, Values&&... values) const {
  return detail::tune(
      *this, options,
      std::array<detail::Argument, sizeof...(Values)>{detail::to_argument(values)...});
}

}  // namespace cukiln
