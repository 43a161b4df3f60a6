#include "runtime/buffer.hpp"

#include <algorithm>

#include "cukiln/device.hpp"
#include "cukiln/error.hpp"
#include "cukiln/stream.hpp"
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

driver::Address allocate(StreamState& stream, std::uint64_t bytes) {
  DeviceState& device = stream.device;
  const ContextScope scope(device);
  if (bytes == 0) return 0;
  driver::Address address = 0;
  Status status = Status::out_of_memory;
  if (bytes <= device.total_memory) {
    driver::Pool pool = device.pool();
    status = pool != nullptr ? device.api.pool_allocate(&address, bytes, pool, stream.handle)
                             : device.api.allocate(&address, bytes);
  }
  if (status == Status::out_of_memory) {
    fail<OutOfMemoryError>("{} cannot allocate {}: {} of its {} are free", device.id,
                           in_units(bytes), in_units(Device(device).free_memory()),
                           in_units(device.total_memory));
  }
  device.check(status, "allocating memory");
  stream.mark_if_borrowed();
  return address;
}

}  // namespace

Buffer::Buffer(StreamState& stream, std::uint64_t bytes)
    : Buffer(stream, Origin::allocated, allocate(stream, bytes), nullptr) {}

Buffer::Buffer(StreamState& stream, Origin origin, driver::Address address,
               std::shared_ptr<void> owner)
    : device_(stream.device),
      origin_(origin),
      address_(address),
      owner_(std::move(owner)),
      untracked_(origin == Origin::variable),
      last_user_(&stream),
      users_{stream.shared_from_this()} {}

Buffer::~Buffer() {
  if (address_ != 0 && (origin_ == Origin::allocated || origin_ == Origin::foreign)) {
    clean_up(device_, [&] { release(); });
  }
}

void Buffer::use_on(StreamState& stream) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(users_, &stream, &std::shared_ptr<StreamState>::get) == users_.end()) {
    stream.wait_for(*users_.front());
    // A long-lived array must not collect every short-lived stream that ever read it.
    const auto is_over = [&](const std::shared_ptr<StreamState>& user) {
      return user.use_count() == 1 && Stream(user).is_done();
    };
    for (std::size_t i = users_.size(); --i > 0;) {
      if (is_over(users_[i])) users_.erase(users_.begin() + i);
    }
    users_.push_back(stream.shared_from_this());
  }
  last_user_.store(&stream, std::memory_order_release);
}

void Buffer::follow_on(StreamState& stream) {
  use_on(stream);
  const std::lock_guard lock(mutex_);
  for (const auto& user : users_) stream.wait_for(*user);
}

void Buffer::use_after_all_on(StreamState& stream) {
  if (untracked_) Device(device_).synchronize();
  follow_on(stream);
}

void Buffer::release() {
  if (untracked_) Device(device_).synchronize();
  if (origin_ == Origin::foreign) {
    for (const auto& user : users_) user->finish();
  } else if (device_.pool() == nullptr) {
    device_.api.free(address_);  // This waits for the device.
  } else if (users_.size() == 1 && !users_.front()->is_borrowed()) {
    device_.api.pool_free(address_, users_.front()->handle);
  } else {
    StreamState& afterwards = device_.release_stream();
    for (const auto& user : users_) afterwards.wait_for(*user);
    device_.api.pool_free(address_, afterwards.handle);
  }
}

}  // namespace cukiln::detail
