#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "compiler/compiler.hpp"
#include "cukiln/argument.hpp"
#include "driver/api.hpp"
#include "driver/insist.hpp"
#include "runtime/open_recordings.hpp"
#include "support/system.hpp"

namespace cukiln::detail {

class LaunchLog;
class StreamState;
class Waiter;

struct Limits {
  std::array<std::int64_t, 3> grid;
  std::array<std::int64_t, 3> block;
  std::int64_t threads_per_block;
  std::int64_t shared_bytes;                 ///< For a block, with the opt-in.
  std::int64_t cooperating_multiprocessors;  ///< 0 if the device has no cooperative launch.
};

/// A device behind one of the drivers. It is never destroyed, so nothing can outlive it.
class DeviceState {
 public:
  DeviceState(const driver::Table& api, Place place, int ordinal, compiler::Target target);

  const driver::Table& api;
  const Place place;
  const std::string id;
  std::string name;
  compiler::Target target;
  Limits limits{};
  std::size_t total_memory = 0;
  bool shares_host_memory = false;
  bool checks_bounds = wants_checks();  ///< So it must see each array's exact size and release.
  bool heeds_interruption = false;      ///< Whether its driver's own waits ask `is_interrupted`.
  OpenRecordings recordings;
  const std::shared_ptr<LaunchLog> launches;
  const std::shared_ptr<Waiter> waiter;

  /// The primary context, which is brought up on first use.
  driver::Context context() {
    driver::Context known = context_.load(std::memory_order_acquire);
    return known != nullptr ? known : retain_context();
  }
  bool has_context() const { return context_.load() != nullptr; }

  /// Whether CUDA's runtime would choose this device for a thread with no context.
  bool is_first() const { return ordinal_ == 0; }

  const std::shared_ptr<StreamState>& default_stream() const { return default_stream_; }

  /// The state of another library's stream. It lasts as long as the device.
  const std::shared_ptr<StreamState>& borrow_stream(std::uintptr_t handle);

  // These need the context to be current.

  /// Waits for all the device's work, and first for other threads' recordings to end.
  driver::Status synchronize();

  /// The same, unless a graph is being recorded. On a GPU it cannot be interrupted.
  std::optional<driver::Status> try_synchronize();

  /// The memory pool, or null where the driver has none.
  driver::Pool pool();

  /// A stream for releasing memory that several others use, which holds none of them up.
  StreamState& release_stream();

  /// Throws the exception that `status` calls for. `doing` completes "failed while ...".
  void check(driver::Status status, std::string_view doing) const {
    if (status != driver::Status::success) [[unlikely]] {
      raise(status, doing);
    }
  }
  [[noreturn]] void raise(driver::Status status, std::string_view doing) const;

  /// The driver's account of a failure that it has just returned.
  std::string explain(driver::Status status) const;

  /// What to tell the user of a fault that the driver has no account of, and that ends all work on
  /// the device. It is long the first time only.
  struct Loss {
    std::string text;
    bool is_news;
  };
  Loss report_loss(driver::Status status) const;

  /// Takes the exception that a clean-up is dropping, and gives whether to try again.
  bool drop_current_exception() const noexcept;

 private:
  int attribute(driver::DeviceAttribute which) const;
  driver::Context retain_context();

  int ordinal_;
  int handle_ = 0;
  std::atomic<driver::Context> context_ = nullptr;
  std::shared_ptr<StreamState> default_stream_;
  mutable std::atomic<bool> loss_is_reported_ = false;

  std::mutex mutex_;
  std::optional<driver::Pool> pool_;
  bool pool_is_set_up_ = false;
  std::shared_ptr<StreamState> release_stream_;
  std::map<std::uintptr_t, std::shared_ptr<StreamState>> borrowed_streams_;
};

/// Whether a status is that of a kernel that failed while it ran.
bool is_fault(driver::Status status);

[[noreturn]] void refuse_use_after_fork();

/// Makes a device's context current for some driver calls, then restores any other.
class ContextScope {
 public:
  explicit ContextScope(DeviceState& device) {
    if (in_forked_child()) [[unlikely]] {
      refuse_use_after_fork();
    }
    driver::Context ours = device.context();
    driver::Context current = nullptr;
    if (device.api.context_current(&current) != driver::Status::success || current != ours)
        [[unlikely]] {
      enter(device);
    }
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    driver::Context ours = nullptr;
    if (pushed_on_ != nullptr) driver::insist(pushed_on_->context_pop, &ours);
  }

 private:
  void enter(DeviceState& device);

  const driver::Table* pushed_on_ = nullptr;
};

/// Whether the process is ending, or is a forked child. The driver then cannot be relied on, and
/// the system takes back everything anyway.
bool resources_are_abandoned();

/// Runs a destructor's driver calls. Failures are dropped: there is nobody to tell, and a lasting
/// one shows in the next call. If `calls` throws it may be run once more, so it must release
/// nothing before its last chance to throw.
template <class Calls>
void clean_up(DeviceState& device, Calls&& calls) noexcept {
  if (resources_are_abandoned()) return;
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      const ContextScope scope(device);
      calls();
      return;
    } catch (const std::exception&) {
      if (!device.drop_current_exception()) return;
    }
  }
}

}  // namespace cukiln::detail
