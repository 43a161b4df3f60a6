#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "driver/api.hpp"

namespace cukiln::detail {

class DeviceState;
class StreamState;

/// A few small blocks that a stream has finished with, kept for its next arrays: asking the
/// driver's pool costs about as much as a launch. Any thread may use it, and none takes a lock.
class BlockCache {
 public:
  /// A power of two, from 512 bytes to 1 MiB.
  struct SizeClass {
    static constexpr int count = 12;

    int index;
    std::uint64_t bytes() const { return std::uint64_t{512} << index; }
  };

  /// None if such a block is not one to keep.
  static std::optional<SizeClass> size_class(const StreamState& stream, std::uint64_t bytes);

  /// 0 if there is none.
  driver::Address take(SizeClass size);

  /// False if there is no room. `stream` is the one whose cache this is.
  bool keep(StreamState& stream, SizeClass size, driver::Address block);

  /// Gives every block back to the driver, in the order of `stream`. Needs the context.
  void release(StreamState& stream);

 private:
  static constexpr int depth = 8;

  std::array<std::array<std::atomic<driver::Address>, depth>, SizeClass::count> blocks_{};
  std::atomic<bool> is_listed_ = false;
};

/// Empties the cache of every stream on the device. Needs the context.
void release_spare_blocks(DeviceState& device);

}  // namespace cukiln::detail
