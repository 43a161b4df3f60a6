#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cpu/executor/executor.hpp"

namespace cukiln::cpu {

/// A kernel of a loaded module, decoded when first needed. Safe to share by threads.
class Function {
 public:
  Function(std::shared_ptr<const Module> module, std::string name)
      : module_(std::move(module)), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  /// Refuses a kernel that the executor cannot run.
  const Kernel& kernel();

  int attribute(driver::FunctionAttribute which);
  void set(driver::FunctionAttribute which, int value);

  /// Refuses a shape that the device or this kernel does not allow.
  void admit(const LaunchShape& shape);

  /// How many such blocks count as resident on each of `multiprocessors`.
  std::uint32_t occupancy(std::uint32_t threads, std::uint64_t dynamic_shared_bytes,
                          unsigned multiprocessors);

  /// A copy of a launch's arguments, given in either of cuLaunchKernel's two forms.
  std::vector<std::byte> pack(void** parameters, void** extra);

 private:
  static constexpr int no_preference = -1;

  std::uint32_t max_threads();

  const std::shared_ptr<const Module> module_;
  const std::string name_;
  std::mutex mutex_;
  std::unique_ptr<const Kernel> kernel_;
  std::atomic<std::uint32_t> max_dynamic_shared_bytes_ = 0;
  std::atomic<int> shared_carveout_ = no_preference;  ///< In percent. Only a hint.
};

}  // namespace cukiln::cpu
