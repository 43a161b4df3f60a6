#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/device_state.hpp"

namespace cukiln::detail {

/// A device's waits, which give `Status::timeout` if they are interrupted. Calls need the context.
///
/// Nothing ends a call that is blocked in NVIDIA's driver, so the one thread that hears signals
/// polls instead. It does not where the work is known to be brief, and other threads never do.
class Waiter {
 public:
  /// The largest download that stays queued behind its kernels while the thread polls.
  static constexpr std::size_t landing_bytes = 64 << 10;

  explicit Waiter(DeviceState& device) : device_(device) {}

  driver::Status for_stream(driver::Stream stream);
  driver::Status for_event(driver::Event event);

  /// None if a graph is being recorded.
  std::optional<driver::Status> for_device();

  /// Whether this thread would poll, were it to wait now.
  bool polls() const;

  /// Comes before a call that blocks until the stream's work is done. It waits only if `polls()`.
  driver::Status before_blocking_on(driver::Stream stream);

  /// The driver's download into ordinary host memory. An interrupted one writes nothing there.
  driver::Status download(void* to, driver::Address from, std::size_t bytes, driver::Stream stream);

  /// Looks whether an image's kernels may print, since a query does not flush what they print.
  void note_image(std::string_view code);

 private:
  template <class Handle>
  driver::Status wait(Handle handle, driver::Status (*query)(Handle),
                      driver::Status (*block)(Handle));
  void make_landing();

  DeviceState& device_;
  std::atomic<std::uint64_t> finished_work_ = 0;  ///< The log's, at the last wait for the device.
  std::atomic<bool> may_print_ = false;

  // One block of pinned memory, which is in at most one of these two places.
  std::atomic<void*> free_landing_ = nullptr;
  std::atomic<void*> abandoned_landing_ = nullptr;  ///< A copy may still be on its way there.
  std::atomic<bool> has_landing_ = false;
};

}  // namespace cukiln::detail
