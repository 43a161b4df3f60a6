#pragma once

#include "ops/kernel_source.hpp"
#include "ops/loaded_code.hpp"
#include "support/memo.hpp"

namespace cukiln::operators {

/// An operator's rules, and its code as source or as PTX, with what each device has loaded of it.
class OpState {
 public:
  OpState(const OpDefinition& definition, Broadcasts broadcasts);

  /// One that was serialised. Of `definition`, only the rules and the backward operator count.
  OpState(const OpDefinition& definition, Broadcasts broadcasts, std::vector<Code> stored);

  OpState(const OpState&) = delete;

  const Schema schema;
  const std::optional<Op> backward;

  // These throw ArgumentError if `variable` is not among its dtypes.

  /// The PTX that its serialised form holds.
  Code portable(DType variable) const;
  const LoadedCode& on(Device device, DType variable) const;

 private:
  void check_backward() const;
  void require_among_dtypes(DType variable) const;

  std::optional<KernelSource> source_;
  std::vector<Code> stored_;
  detail::Memo<LoadedCode> loaded_;
};

}  // namespace cukiln::operators
