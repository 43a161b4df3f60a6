#pragma once

#include <deque>
#include <span>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/packing.hpp"

namespace cukiln::detail {

/// Device copies of a launch's host arrays. Arrays that overlap on the host overlap on the device,
/// so passing one as both input and output works as it would in C. Needs the device's context.
class Staging {
 public:
  /// Queues the uploads and writes the device addresses into `block`.
  Staging(const PackingPlan& plan, std::span<const Argument> arguments, StreamState& stream,
          ParameterBlock& block);

  /// Copies the kernel's results back, and waits for them.
  void finish();

 private:
  struct HostArray {
    std::uint64_t begin;
    std::uint64_t end;
    const Slot* slot;
    bool goes_in;
    bool comes_back;
    driver::Address on_device = 0;
  };

  void stage_overlapping(std::span<HostArray> group, std::uint64_t end);

  StreamState& stream_;
  std::vector<HostArray> arrays_;
  std::deque<Buffer> buffers_;
};

}  // namespace cukiln::detail
