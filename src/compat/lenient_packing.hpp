#pragma once

// Checking that breaks nobody. PyCUDA lays arguments end to end and never looks at the kernel, so
// programs pass addresses as integers, structs as their members, and too few arguments. Arguments
// are fitted to their parameters where they can be, and otherwise laid out as PyCUDA does.

#include <functional>
#include <string>
#include <vector>

#include "runtime/loaded_kernel.hpp"

namespace cukiln::compat {

using Arguments = std::span<const detail::Argument>;

/// Is told once of each doubtful parameter, and may throw.
using Warn = std::function<void(const std::string&)>;

/// The first offset from `end` at which PyCUDA puts such a value.
std::size_t aligned_for(DType dtype, std::size_t end);

/// One thread at a time may use it.
class LenientPacker {
 public:
  explicit LenientPacker(const detail::LoadedKernel& kernel);

  /// `offsets` are those of a prepared format, or empty. Throws only for what PyCUDA refuses too.
  void pack(Arguments arguments, std::span<const std::size_t> offsets, const Warn& warn,
            detail::ParameterBlock& block);

 private:
  detail::Problem fit(std::size_t position, const detail::Argument& argument,
                      detail::ParameterBlock& block) const;
  void check_dtype(std::size_t position, const detail::ArrayView& array, const Warn& warn);
  void pack_miscounted(Arguments arguments, std::span<const std::size_t> offsets, const Warn& warn,
                       detail::ParameterBlock& block);
  std::string describe(std::size_t position, const detail::Argument& argument,
                       detail::Problem problem) const;
  template <class Message>
  void warn_once(std::size_t subject, const Warn& warn, Message message);

  const detail::LoadedKernel& kernel_;
  std::span<const detail::Slot> slots_;
  std::vector<bool> warned_;  ///< For each parameter, and last for their number.
};

}  // namespace cukiln::compat
