#pragma once

#include <optional>
#include <span>

#include "cukiln/kernel.hpp"
#include "ops/code.hpp"
#include "ops/shapes.hpp"

namespace cukiln::operators {

/// One call, whose tensors have been checked against the rules.
struct Call {
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
  const Values& values;
  const Measures& measures;
  Device device;
  std::optional<Stream> stream;  ///< With none, `device` must be the current one.
};

/// An operator's kernel on a device.
class LoadedCode {
 public:
  /// `schema` must outlive it. Throws CompileError if the device cannot take the code.
  LoadedCode(const Schema& schema, const Code& code, Device device);

  std::uint32_t alignment(std::size_t input) const { return alignments_.at(input); }
  void launch(const Call& call) const;

 private:
  LaunchConfig configure(const Call& call) const;
  detail::Argument argument(Schema::Meaning meaning, const Call& call) const;
  void keep_if_captured(const Stream& stream) const;

  const Schema& schema_;
  Kernel kernel_;
  std::int64_t walk_threads_;
  std::vector<std::uint32_t> alignments_;
  std::vector<std::optional<Schema::Meaning>> parameters_;  ///< None for the walk.
};

}  // namespace cukiln::operators
