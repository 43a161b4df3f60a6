#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/stream_state.hpp"

namespace cukiln::detail {

/// Memory on a device. It knows the streams that have used it, and is released after their work.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  enum class Origin {
    allocated,  ///< Ours.
    variable,   ///< A module's. Kernels use it without being passed it.
    foreign,    ///< Another library's.
    raw,        ///< An address whose owner sees to it that queued work is done before it is freed.
    host,       ///< Another library's host memory, which a launch copies as it does any other.
  };

  /// Allocates in the order of `stream`, or of the default one if that is recording.
  Buffer(StreamState& stream, std::uint64_t bytes);

  /// Refers to memory that `owner` keeps alive, and that is ready in the order of `stream`.
  Buffer(StreamState& stream, Origin origin, driver::Address address, std::shared_ptr<void> owner);

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  DeviceState& device() const { return device_; }
  driver::Address address() const { return address_; }
  bool is_host_memory() const { return origin_ == Origin::host; }
  bool is_variable() const { return origin_ == Origin::variable; }
  bool release_may_wait() const { return origin_ != Origin::allocated || untracked_; }

  // These need the device's context.

  /// A stream that is not the last user calls one of the three below before it queues work.
  bool was_last_used_on(const StreamState& stream) const {
    return last_user_.load(std::memory_order_acquire) == &stream;
  }

  /// A stream that is new to this memory waits for the one that made it.
  void use_on(StreamState& stream);

  /// The stream waits for all the work that we have queued on this memory.
  void follow_on(StreamState& stream);

  /// As `follow_on`, and also waits for work that we do not see.
  void use_after_all_on(StreamState& stream);

  /// Work that we do not see may now use the memory, so only the whole device can be waited for.
  void lose_track() { untracked_ = true; }

 private:
  void release();
  StreamState& stream_after_all_users();
  bool is_reusable() const;

  template <class Action>
  void for_each_user(Action action) const {
    action(*maker_);
    for (const auto& user : other_users_) action(*user);
  }

  DeviceState& device_;
  Origin origin_;
  driver::Address address_;
  std::shared_ptr<void> owner_;
  std::atomic<bool> untracked_;
  std::atomic<StreamState*> last_user_;

  std::optional<BlockCache::SizeClass> size_class_;  ///< Set if the maker may keep the memory.
  std::shared_ptr<StreamState> maker_;

  std::mutex mutex_;
  std::vector<std::shared_ptr<StreamState>> other_users_;
};

/// Gives the driver all the memory that we hold and no array uses. Needs the device's context.
void give_back_spare_memory(DeviceState& device);

}  // namespace cukiln::detail
