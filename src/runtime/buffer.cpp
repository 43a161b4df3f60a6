#include "runtime/buffer.hpp"

#include <algorithm>

#include "cukiln/device.hpp"
#include "cukiln/error.hpp"
#include "cukiln/stream.hpp"
#include "runtime/recording.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

using driver::Status;

std::string in_units(std::uint64_t bytes) {
  constexpr double mebibyte = 1 << 20;
  constexpr double gibibyte = 1 << 30;
  if (bytes >= gibibyte) return format("{:.1f} GiB", bytes / gibibyte);
  return bytes >= mebibyte ? format("{:.1f} MiB", bytes / mebibyte) : format("{} bytes", bytes);
}

StreamState& running(StreamState& stream) {
  return stream.recording() != nullptr ? *stream.device.default_stream() : stream;
}

driver::Address allocate(StreamState& stream, std::uint64_t bytes) {
  DeviceState& device = stream.device;
  const ContextScope scope(device);
  if (bytes == 0) return 0;
  driver::Address address = 0;
  const auto attempt = [&] {
    if (bytes > device.total_memory) return Status::out_of_memory;
    driver::Pool pool = device.pool();
    return pool != nullptr ? device.api.pool_allocate(&address, bytes, pool, stream.handle)
                           : device.api.allocate(&address, bytes);
  };
  Status status = attempt();
  if (status == Status::out_of_memory) {
    give_back_spare_memory(device);
    status = attempt();
  }
  if (status == Status::out_of_memory) {
    give_back_spare_memory(device);  // A pool that fails keeps all that it had gathered.
    const std::uint64_t free = Device(device).free_memory();
    const bool is_close = in_units(bytes) == in_units(free);
    fail<OutOfMemoryError>("{} cannot allocate {}: {} of its {} are free{}", device.id,
                           in_units(bytes), in_units(free), in_units(device.total_memory),
                           is_close ? format(" ({} bytes, for {})", free, bytes) : "");
  }
  device.check(status, "allocating memory");
  return address;
}

}  // namespace

void give_back_spare_memory(DeviceState& device) {
  release_spare_blocks(device);
  driver::Pool pool = device.pool();
  if (pool == nullptr) return;
  // The pool lets go only of what it has seen its streams finish with.
  device.check(device.try_synchronize().value_or(Status::success),
               "waiting for memory to be released");
  device.check(device.api.pool_trim(pool, 0), "emptying its memory pool");
}

Buffer::Buffer(StreamState& stream, std::uint64_t bytes)
    : Buffer(stream, Origin::allocated, 0, nullptr) {
  size_class_ = BlockCache::size_class(*maker_, bytes);
  if (size_class_) address_ = maker_->spare_blocks.take(*size_class_);
  if (address_ == 0) address_ = allocate(*maker_, size_class_ ? size_class_->bytes() : bytes);
  // If this throws, the destructor runs, as the constructor that was delegated to has finished.
  if (address_ != 0 && maker_->is_borrowed()) {
    const ContextScope scope(device_);
    maker_->mark_if_borrowed();
  }
}

Buffer::Buffer(StreamState& stream, Origin origin, driver::Address address,
               std::shared_ptr<void> owner)
    : device_(stream.device),
      origin_(origin),
      address_(address),
      owner_(std::move(owner)),
      untracked_(origin == Origin::variable),
      last_user_(&running(stream)),
      maker_(running(stream).shared_from_this()) {}

Buffer::~Buffer() {
  if (address_ == 0 || (origin_ != Origin::allocated && origin_ != Origin::foreign)) return;
  if (is_reusable() && maker_->spare_blocks.keep(*maker_, *size_class_, address_)) return;
  clean_up(device_, [&] { release(); });
}

/// Whether the maker's later work is sure to come after all that uses this memory.
bool Buffer::is_reusable() const {
  return size_class_ && other_users_.empty() && !untracked_.load(std::memory_order_relaxed);
}

void Buffer::use_on(StreamState& stream) {
  if (Recording* recording = stream.recording())
    return recording->use(*this, Recording::Order::ready);
  const std::lock_guard lock(mutex_);
  if (&stream != maker_.get() &&
      std::ranges::count(other_users_, &stream, &std::shared_ptr<StreamState>::get) == 0) {
    stream.wait_for(*maker_);
    // A long-lived array must not collect every short-lived stream that ever read it.
    // They go one at a time, since erase_if would leave gaps if a query threw.
    for (auto user = other_users_.begin(); user != other_users_.end();) {
      const bool is_over = user->use_count() == 1 && Stream(*user).is_done();
      user = is_over ? other_users_.erase(user) : user + 1;
    }
    other_users_.push_back(stream.shared_from_this());
  }
  last_user_.store(&stream, std::memory_order_release);
}

void Buffer::follow_on(StreamState& stream) {
  if (Recording* recording = stream.recording())
    return recording->use(*this, Recording::Order::after_ours);
  use_on(stream);
  const std::lock_guard lock(mutex_);
  for_each_user([&](StreamState& user) { stream.wait_for(user); });
}

void Buffer::use_after_all_on(StreamState& stream) {
  if (Recording* recording = stream.recording())
    return recording->use(*this, Recording::Order::after_ours);
  if (untracked_) Device(device_).synchronize();
  follow_on(stream);
}

void Buffer::release() {
  const auto waited = untracked_ ? device_.try_synchronize() : Status::success;
  if (!waited) {
    auto heir = std::make_shared<Buffer>(*maker_, origin_, address_, std::move(owner_));
    heir->lose_track();
    return device_.recordings.postpone(std::move(heir));
  }
  device_.check(*waited, "waiting for its work");
  if (origin_ == Origin::foreign) {
    for_each_user([](StreamState& user) { user.drain(); });
  } else if (device_.pool() == nullptr) {
    for_each_user([](StreamState& user) { user.drain(); });  // Freeing need not wait.
    driver::insist(device_.api.free, address_);
  } else if (other_users_.empty() && !maker_->is_borrowed()) {
    driver::insist(device_.api.pool_free, address_, maker_->handle);
  } else {
    driver::insist(device_.api.pool_free, address_, stream_after_all_users().handle);
  }
}

StreamState& Buffer::stream_after_all_users() {
  try {
    StreamState& afterwards = device_.release_stream();
    for_each_user([&](StreamState& user) { afterwards.wait_for(user); });
    return afterwards;
  } catch (const OutOfMemoryError&) {  // For an event. Giving memory back must not need any.
    for_each_user([](StreamState& user) { user.drain(); });
    return *device_.default_stream();
  }
}

}  // namespace cukiln::detail
