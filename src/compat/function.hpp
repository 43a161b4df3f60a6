#pragma once

#include <optional>
#include <string_view>

#include "compat/copies.hpp"
#include "compat/lenient_packing.hpp"
#include "cukiln/module.hpp"

namespace cukiln::compat {

/// A kernel on the device that it was loaded for. One thread at a time may use it.
class CUKILN_API Function {
 public:
  Function(const Module& module, std::string_view name, Device device);

  Device device() const { return Device(loaded_.device); }
  driver::Function handle() const { return loaded_.function; }
  const compiler::Signature& signature() const { return loaded_.signature; }

  /// See `LenientPacker::pack`.
  void pack(Arguments arguments, std::span<const std::size_t> offsets, const Warn& warn,
            detail::ParameterBlock& block);

  /// Queues the kernel on `stream`, or on the default one if that is null. `config` names none.
  void launch(const LaunchConfig& config, const Stream* stream, Arguments arguments,
              detail::ParameterBlock& block) const;

 private:
  void retry_or_explain(Status status, const LaunchConfig& config, detail::StreamState& stream,
                        detail::ParameterBlock& block) const;

  Module module_;
  const detail::LoadedKernel& loaded_;
  LenientPacker packer_;
};

/// A device variable, by its symbol or its name in the source.
CUKILN_API Extent find_global(const Module& module, std::string_view name, Device device);

}  // namespace cukiln::compat
