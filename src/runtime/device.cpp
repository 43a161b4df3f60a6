#include "cukiln/device.hpp"

#include "cukiln/error.hpp"
#include "runtime/device_state.hpp"
#include "runtime/embedding.hpp"
#include "support/format.hpp"

namespace cukiln {

using detail::ContextScope;

const std::string& Device::id() const { return state_->id; }
const std::string& Device::name() const { return state_->name; }
bool Device::is_gpu() const { return detail::is_on_gpu(state_->place); }
std::size_t Device::total_memory() const { return state_->total_memory; }

std::pair<int, int> Device::compute_capability() const {
  return {state_->target.capability / 10, state_->target.capability % 10};
}

std::size_t Device::free_memory() const {
  const ContextScope scope(*state_);
  std::size_t free = 0;
  std::size_t total = 0;
  state_->check(state_->api.memory_info(&free, &total), "reading its free memory");
  return free;
}

void Device::synchronize() const {
  const ContextScope scope(*state_);
  state_->check(state_->synchronize(), "waiting for its work");
}

std::shared_ptr<std::byte> Device::allocate_pinned(std::size_t bytes) const {
  const ContextScope scope(*state_);
  void* memory = nullptr;
  const driver::Status status = state_->api.allocate_host(&memory, std::max<std::size_t>(bytes, 1),
                                                          driver::host_alloc_portable);
  if (status == driver::Status::out_of_memory) {
    fail<OutOfMemoryError>("the host cannot pin {} bytes of memory", bytes);
  }
  state_->check(status, "allocating pinned memory");
  // The driver waits for queued copies before it frees.
  return {static_cast<std::byte*>(memory), [state = state_](std::byte* pinned) {
            detail::clean_up(*state, [&] { driver::insist(state->api.free_host, pinned); });
          }};
}

void synchronize() { device().synchronize(); }

detail::Place detail::place_of(Device device) { return device.state().place; }

}  // namespace cukiln
