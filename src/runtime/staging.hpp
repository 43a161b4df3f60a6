#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "cukiln/export.hpp"
#include "runtime/buffer.hpp"

namespace cukiln::detail {

/// Device copies of a launch's host arrays. Small ones share a parcel, which takes one copy each
/// way. They are never mapped instead, as each atomic of a kernel would then cross the bus.
class CUKILN_API Staging {
 public:
  /// The most that the driver sends along with the commands, where a copy's cost is all overhead.
  static constexpr std::size_t parcel_capacity = 64 << 10;

  struct HostArray {
    std::uint64_t begin;
    std::uint64_t end;
    std::uint64_t alignment;
    bool goes_in;
    bool comes_back;
    driver::Address on_device = 0;
  };

  /// What becomes of arrays that overlap on the host.
  enum class Overlaps {
    kept,  ///< So passing one as both input and output works as it would in C.
    parted
  };

  /// Allocates their device copies. The calls below need the device's context.
  Staging(StreamState& stream, std::vector<HostArray> arrays, Overlaps overlaps);

  ~Staging();

  driver::Address address_of(std::size_t index) const { return arrays_[index].on_device; }

  /// Queues the uploads.
  [[nodiscard]] driver::Status start();

  /// Copies the kernel's results back, and waits for them.
  [[nodiscard]] driver::Status finish();

 private:
  struct Group;

  void place_in_parcel(std::span<Group> groups);
  std::optional<std::size_t> offset_in_parcel(const HostArray& array) const;

  StreamState& stream_;
  std::vector<HostArray> arrays_;
  std::deque<Buffer> buffers_;
  std::optional<Buffer> parcel_;
  std::vector<std::byte> parcel_on_host_;
  bool may_write_to_host_ = false;
};

}  // namespace cukiln::detail
