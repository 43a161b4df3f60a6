#pragma once

#include <span>

#include "ops/tensor.hpp"

namespace cukiln::operators {

/// The host's side of `Walk` in device/elementwise.cuh. The PTX in stored models relies on these
/// constants and on the layout, so they can change only with a new kind of parameter.
class Walk {
 public:
  static constexpr int pack_bytes = 16;
  static constexpr std::size_t most_axes = 8;

  static std::size_t bytes_for(std::size_t inputs);

  /// Throws ArgumentError, with `name`, if the layouts leave too many axes.
  Walk(std::string_view name, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
       std::int64_t threads);

  std::int64_t blocks() const { return blocks_; }
  const void* data() const { return words_.data(); }

 private:
  using Words = detail::SmallVector<std::int64_t, 64>;

  std::int64_t blocks_ = 0;
  Words words_;
};

}  // namespace cukiln::operators
