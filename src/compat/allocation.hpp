#pragma once

#include <functional>
#include <utility>

#include "compat/routine.hpp"

namespace cukiln::compat {

/// Memory straight from the driver. Unlike an Array's, it has an address range and an IPC handle of
/// its own. Any thread may release it, at any time.
class CUKILN_API Allocation {
 public:
  using Release = std::function<void()>;

  Allocation(Device device, Address address, std::size_t bytes, Release release)
      : device(device), address(address), bytes(bytes), release_(std::move(release)) {}
  Allocation(Allocation&& other) noexcept
      : Allocation(other.device, other.address, other.bytes, std::exchange(other.release_, {})) {}
  ~Allocation() { take_release()(); }

  static Allocation on_device(Device device, std::size_t bytes);
  /// Its `bytes` are `rows` times the pitch.
  static Allocation pitched(Device device, std::size_t width, std::size_t rows, unsigned access);
  static Allocation managed(Device device, std::size_t bytes, unsigned flags);
  static Allocation pinned(Device device, std::size_t bytes, unsigned flags);
  static Allocation registered(Device device, Address address, std::size_t bytes, unsigned flags);
  static Allocation imported(Device device, const driver::IpcHandle& handle, unsigned flags);
  /// Its `address` is the array's handle.
  static Allocation cuda_array(Device device, const driver::ArrayDescriptor& descriptor);

  bool is_released() const { return !release_; }

  /// Counts as released from here on. Calling the result, which may wait for the device and never
  /// throws, gives the memory back.
  Release take_release() {
    return release_ ? std::exchange(release_, {}) : [] {};
  }

  const Device device;
  const Address address;
  const std::size_t bytes;

 private:
  Release release_;
};

}  // namespace cukiln::compat
