#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "cpu/refusal.hpp"

namespace cukiln::cpu {

/// A number that no other handle of any kind has had, so a stale or mistaken one is always caught.
inline std::uintptr_t next_handle() {
  constexpr std::uintptr_t past_fixed_handles = 0x1000;
  static std::atomic<std::uintptr_t> next = past_fixed_handles;
  return next++;
}

/// The live objects of one kind, by the handles that callers hold. Safe to share by threads.
template <class Handle, class Object>
class Handles {
 public:
  Handle add(std::shared_ptr<Object> object) {
    const auto handle = reinterpret_cast<Handle>(next_handle());
    const std::lock_guard lock(mutex_);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  bool contains(Handle handle) const {
    const std::lock_guard lock(mutex_);
    return objects_.contains(handle);
  }

  std::shared_ptr<Object> at(Handle handle) const {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(handle);
    require(found != objects_.end(), Status::invalid_handle);
    return found->second;
  }

  std::shared_ptr<Object> remove(Handle handle) {
    const std::lock_guard lock(mutex_);
    auto removed = objects_.extract(handle);
    require(!removed.empty(), Status::invalid_handle);
    return std::move(removed.mapped());
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace cukiln::cpu
