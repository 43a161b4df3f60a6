#pragma once

// Tuning for a caller that generates its kernel's parameters, as Python kernels do.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "cukiln/tuning.hpp"

namespace cukiln::detail {

/// What a parameter's argument does not say of itself.
struct ParameterNote {
  std::string name;
  /// For an array that the kernel steps through, its bytes' range relative to its address.
  std::optional<std::pair<std::int64_t, std::int64_t>> reach = {};
};

/// `notes` has one for each argument, or none.
CUKILN_API TunedLauncher tune(const Kernel& kernel, const TuneOptions& options,
                              std::span<const Argument> arguments,
                              std::span<const ParameterNote> notes);

/// Throws ArgumentError if that is more than tuning tries.
CUKILN_API void require_room(std::string_view kernel, std::size_t candidates);

}  // namespace cukiln::detail
