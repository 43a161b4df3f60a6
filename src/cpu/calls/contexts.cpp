#include <bit>

#include "cpu/calls/calls.hpp"
#include "cpu/limits.hpp"

namespace cukiln::cpu {
namespace {

using driver::Limit;

void context_retain_primary(driver::Context* context, int device) {
  pointee(context) = device_at(device).context;
}

void context_device(int* device) { pointee(device) = caller::device().ordinal; }

void context_current(driver::Context* context) {
  const Device* device = caller::device_if_any();
  pointee(context) = device != nullptr ? device->context : nullptr;
}

// Replaces the top of the stack, or removes it if given null.
void context_set(driver::Context context) {
  Device* device = context != nullptr ? &owner_of(context) : nullptr;
  caller::pop();
  if (device != nullptr) caller::push(*device);
}

void context_push(driver::Context context) { caller::push(owner_of(context)); }

void context_pop(driver::Context* context) {
  const Device& device = caller::device();
  if (context != nullptr) *context = device.context;
  caller::pop();
}

void context_synchronize() {
  caller::device().captures.require_none();
  Scheduler& scheduler = caller::device().scheduler;
  scheduler.synchronize(scheduler.frontier());
}

// Every wait here blocks and all host memory is mapped, so no flag changes anything.
void context_set_flags(int device, unsigned flags) {
  constexpr unsigned known = 0xFF & ~driver::context_map_host;
  constexpr unsigned ways_to_wait = 0b111;
  device_at(device);
  require((flags & ~known) == 0 && std::popcount(flags & ways_to_wait) <= 1);
}

void context_version(driver::Context context, unsigned* version) {
  if (context == nullptr) context = caller::device().context;
  owner_of(context);
  pointee(version) = 3020;  // As every driver has said since CUDA 3.2.
}

std::size_t limit_of(const Device& device, Limit which) {
  switch (which) {
    case Limit::stack_bytes: return device.preferences.stack_bytes;
    case Limit::printf_bytes: return device.preferences.printf_bytes;
    case Limit::heap_bytes: return device.memory.heap_capacity();
    case Limit::sync_depth: return device.preferences.sync_depth;
    case Limit::pending_launches: return device.preferences.pending_launches;
    case Limit::fetch_granularity: return device.preferences.fetch_granularity;
    case Limit::persisting_cache_bytes: return 0;
  }
  throw Refusal(Status::unsupported_limit);
}

void context_limit(std::size_t* value, Limit which) {
  pointee(value) = limit_of(caller::device(), which);
}

void context_set_limit(Limit which, std::size_t value) {
  constexpr std::size_t deepest_sync = 24;
  constexpr std::size_t coarsest_fetch = 128;
  Device& device = caller::device();
  const auto keep = [value](std::atomic<std::size_t>& limit, std::size_t most = SIZE_MAX) {
    require(value <= most);
    limit = value;
  };
  switch (which) {
    case Limit::stack_bytes: return keep(device.preferences.stack_bytes, limits::local_bytes);
    case Limit::printf_bytes: return keep(device.preferences.printf_bytes);
    case Limit::heap_bytes:
      device.scheduler.wait(device.scheduler.frontier());  // A queued kernel may use the heap.
      return device.memory.set_heap_capacity(value);
    case Limit::sync_depth: return keep(device.preferences.sync_depth, deepest_sync);
    case Limit::pending_launches: return keep(device.preferences.pending_launches);
    case Limit::fetch_granularity:
      return keep(device.preferences.fetch_granularity, coarsest_fetch);
    case Limit::persisting_cache_bytes: return;  // A hint, clamped to what the device has.
  }
  throw Refusal(Status::unsupported_limit);
}

void context_cache_config(int* config) {
  pointee(config) = caller::device().preferences.cache_config;
}

void context_set_cache_config(int config) {
  Device& device = caller::device();
  require(is_cache_config(config));
  device.preferences.cache_config = config;
}

// Banks have a fixed size, as on every GPU since Maxwell.
enum BankSize : int { default_banks, four_byte_banks, eight_byte_banks };

void context_shared_config(int* config) {
  caller::device();
  pointee(config) = four_byte_banks;
}

void context_set_shared_config(int config) {
  caller::device();
  require(config >= default_banks && config <= eight_byte_banks);
}

// As on a GPU with no profiler attached.
void signal_profiler() { caller::device(); }

}  // namespace

void add_context_calls(driver::Table& table) {
  table.context_retain_primary = entry<context_retain_primary>;
  table.context_device = entry<context_device>;
  table.context_current = entry<context_current>;
  table.context_set = entry<context_set>;
  table.context_push = entry<context_push>;
  table.context_pop = entry<context_pop>;
  table.context_synchronize = entry<context_synchronize>;
  table.context_set_flags = entry<context_set_flags>;
  table.context_version = entry<context_version>;
  table.context_limit = entry<context_limit>;
  table.context_set_limit = entry<context_set_limit>;
  table.context_cache_config = entry<context_cache_config>;
  table.context_set_cache_config = entry<context_set_cache_config>;
  table.context_shared_config = entry<context_shared_config>;
  table.context_set_shared_config = entry<context_set_shared_config>;
  table.profiler_start = entry<signal_profiler>;
  table.profiler_stop = entry<signal_profiler>;
}

}  // namespace cukiln::cpu
