#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "cukiln/kernel.hpp"
#include "runtime/image.hpp"
#include "runtime/launch_log.hpp"
#include "runtime/packing.hpp"
#include "runtime/variable_turns.hpp"

namespace cukiln::detail {

/// A kernel on one device, with all that a launch needs worked out. Calls need the context.
class LoadedKernel {
 public:
  LoadedKernel(std::shared_ptr<const LoadedImage> image, compiler::Signature signature,
               VariableTurns& turns);

  DeviceState& device;
  const compiler::Signature signature;
  const driver::Function function;  // NOLINT(misc-misplaced-const)
  const PackingPlan plan;
  const std::int64_t max_threads;  ///< For a block, given its registers and launch bounds.

  const LaunchLog::Subject in_log;
  VariableTurns& turns;
  std::vector<MirroredVariable> mirrored;
  std::unique_ptr<const LoadedKernel> older;  ///< The same kernel on another device.

  const std::shared_ptr<const LoadedImage>& image() const { return image_; }

  /// Throws LaunchError if the device cannot run this shape, and opts into large shared memory.
  /// Gives false if the grid is empty.
  bool admit(const LaunchConfig& config) const;

  // These take a shape that has been admitted.

  /// How many such blocks the device can hold at once.
  std::int64_t max_cooperative_blocks(const LaunchConfig& config) const;

  /// Throws LaunchError if the grid has more.
  void admit_cooperative(const LaunchConfig& config) const;

 private:
  std::int64_t attribute(driver::FunctionAttribute which) const;
  [[noreturn]] void refuse_extents(const char* what, Dim3 extents, std::int64_t least,
                                   const std::array<std::int64_t, 3>& most) const;
  [[noreturn]] void refuse_block_size(std::int64_t threads) const;
  void allow_shared(std::int64_t bytes) const;

  std::shared_ptr<const LoadedImage> image_;
  mutable std::mutex shared_mutex_;
  mutable std::atomic<std::int64_t> shared_allowed_;
};

}  // namespace cukiln::detail
