#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cukiln/export.hpp"

namespace cukiln {

namespace detail {
class DeviceState;
}

/// A GPU, or a CPU device. Handles are cheap to copy and valid for the life of the process.
class CUKILN_API Device {
 public:
  explicit Device(detail::DeviceState& state) : state_(&state) {}

  /// "cpu", "cpu:N" or "gpu:N", as `device` takes it.
  const std::string& id() const;
  /// The product's name, such as "NVIDIA H100 80GB HBM3".
  const std::string& name() const;
  bool is_gpu() const;
  std::pair<int, int> compute_capability() const;
  std::size_t total_memory() const;
  std::size_t free_memory() const;

  /// Waits for all work on the device, other libraries' too.
  void synchronize() const;

  /// Page-locked host memory, which transfers at the bus's full rate and in the background. It
  /// serves every device of this one's kind.
  std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) const;

  bool operator==(const Device&) const = default;
  detail::DeviceState& state() const { return *state_; }

 private:
  detail::DeviceState* state_;
};

/// The usable GPUs. Empty if there are none; never throws.
CUKILN_API std::vector<Device> gpus();

/// This thread's current device: at first the one that CUKILN_DEVICE names, or else the first GPU,
/// or else the CPU. Throws SetupError if a GPU is present but unusable.
CUKILN_API Device device();

/// The device called "gpu:N" or "cpu:N". With no number, it is the first of its kind.
CUKILN_API Device device(std::string_view id);

/// Waits for all work on the current device.
CUKILN_API void synchronize();

}  // namespace cukiln
