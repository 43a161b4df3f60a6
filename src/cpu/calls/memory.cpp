#include <algorithm>
#include <cstring>
#include <vector>

#include "cpu/calls/calls.hpp"
#include "cpu/executor/shadow.hpp"

namespace cukiln::cpu {
namespace {

using driver::Address;
using Kind = MemoryKind;

void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }
Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

void memory_info(std::size_t* free, std::size_t* total) {
  const Memory& memory = caller::device().memory;
  if (free != nullptr) *free = memory.available();
  if (total != nullptr) *total = memory.capacity();
}

Address reserve(Device& device, std::size_t bytes, Kind kind) {
  if (bytes == 0) return 0;
  if (!device.memory.make_room(bytes)) device.scheduler.interrupt();
  return device.memory.allocate(bytes, kind).address;
}

// Any queued kernel may hold the address, so this waits for them all.
void free_when_idle(Address address, Kind kind) {
  Device& device = caller::device();
  if (address == 0) return;
  device.memory.retire(address, kind);
  try {
    device.scheduler.wait(device.scheduler.frontier());
  } catch (const Refusal&) {
    device.memory.release(address);  // An interruption leaves the device idle too.
    throw;
  }
  device.memory.release(address);
}

void allocate(Address* address, std::size_t bytes) {
  Device& device = caller::device();
  require(address != nullptr && bytes != 0);
  *address = reserve(device, bytes, Kind::device);
}

void free(Address address) { free_when_idle(address, Kind::device); }

void allocate_host(void** pointer, std::size_t bytes, unsigned flags) {
  constexpr unsigned known_flags = 0b111;  // Portable, mapped and write-combined.
  Device& device = caller::device();
  require(pointer != nullptr && (flags & ~known_flags) == 0);
  *pointer = pointer_to(reserve(device, bytes, Kind::pinned));
}

void free_host(void* pointer) { free_when_idle(address_of(pointer), Kind::pinned); }

void pointer_attribute(void* value, driver::PointerAttribute which, Address at) {
  for (const Device* device : devices()) {
    const std::optional<Region> region = device->memory.find(at);
    if (!region) continue;
    if (which == driver::PointerAttribute::device_ordinal) {
      pointee(static_cast<int*>(value)) = device->ordinal;
      return;
    }
    require(which == driver::PointerAttribute::host_pointer);
    pointee(static_cast<void**>(value)) = pointer_to(at);
    if (region->shadow != nullptr) region->shadow->expose();
    return;
  }
  throw Refusal(Status::invalid_value);
}

void pool_create(driver::Pool* pool, const driver::PoolProperties* properties) {
  constexpr driver::PoolProperties usual;
  require(pool != nullptr && pointee(properties).allocation_type == usual.allocation_type &&
          properties->location_type == usual.location_type);
  require(properties->handle_types == usual.handle_types, Status::not_supported);
  *pool = device_at(properties->device).pools.add(std::make_shared<Pool>());
}

// The calls on pools document no code for a bad handle but this one.
void require_pool(driver::Pool pool) {
  require(std::ranges::any_of(devices(),
                              [&](const Device* device) { return device->pools.contains(pool); }));
}

void pool_set(driver::Pool pool, driver::PoolAttribute which, void* value) {
  require_pool(pool);
  require(which == driver::PoolAttribute::release_threshold && value != nullptr);
}

void pool_trim(driver::Pool pool, std::size_t /*keep*/) { require_pool(pool); }

void pool_allocate(Address* address, std::size_t bytes, driver::Pool pool, driver::Stream on) {
  caller::stream(on);
  require_pool(pool);
  require(address != nullptr);
  *address = reserve(caller::device(), bytes, Kind::device);
}

void pool_free(Address address, driver::Stream on) {
  Device& device = caller::device();
  const auto stream = caller::stream(on);
  if (address == 0) return;
  device.memory.retire(address, Kind::device);
  try {
    device.scheduler.submit(stream, WhenFull::squeeze_in, [&device, address] {
      device.memory.release(address);
      return std::nullopt;
    });
  } catch (...) {
    device.memory.release(address);  // Or `make_room` would wait for it for ever.
    throw;
  }
}

/// One end of a copy.
struct Endpoint {
  void* bytes;
  std::shared_ptr<void> owner;  ///< Null for pageable memory, which only the caller keeps alive.
  Shadow* shadow = nullptr;
};

Endpoint on_device(Address address, std::size_t bytes) {
  Region region = caller::device().memory.holding(address, bytes);
  return {pointer_to(address), std::move(region.owner), region.shadow};
}

Endpoint on_host(const void* pointer, std::size_t bytes) {
  require(pointer != nullptr);
  const Address address = address_of(pointer);
  const bool is_pinned = caller::device().memory.find(address).has_value();
  return is_pinned ? on_device(address, bytes) : Endpoint{pointer_to(address), nullptr};
}

Endpoint staged(const Endpoint& from, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(from.bytes);
  const auto snapshot = std::make_shared<std::vector<std::byte>>(first, first + bytes);
  return {snapshot->data(), snapshot};
}

Frontier queue_copy(const Endpoint& to, const Endpoint& from, std::size_t bytes,
                    const std::shared_ptr<Stream>& stream) {
  return {{caller::device().scheduler.submit(stream, WhenFull::wait, [to, from, bytes] {
    std::memmove(to.bytes, from.bytes, bytes);
    if (to.shadow != nullptr)
      to.shadow->copy(address_of(to.bytes), from.shadow, address_of(from.bytes), bytes);
    return std::nullopt;
  })}};
}

// Pageable bytes are the caller's again on return. As on a GPU, a few are set aside, and for more
// the call waits its turn in the stream.
void upload(Address to, const void* from, std::size_t bytes, driver::Stream on) {
  constexpr std::size_t most_staged = 256 * 1024;
  const auto stream = caller::stream(on);
  if (bytes == 0) return;
  const Endpoint target = on_device(to, bytes);
  Endpoint source = on_host(from, bytes);
  if (!source.owner && bytes <= most_staged) source = staged(source, bytes);
  const Frontier copied = queue_copy(target, source, bytes, stream);
  if (!source.owner) caller::device().scheduler.wait(copied);
}

void download(void* to, Address from, std::size_t bytes, driver::Stream on) {
  const auto stream = caller::stream(on);
  if (bytes == 0) return;
  const Endpoint target = on_host(to, bytes);
  const Frontier copied = queue_copy(target, on_device(from, bytes), bytes, stream);
  if (!target.owner) caller::device().scheduler.synchronize(copied);
}

void copy(Address to, Address from, std::size_t bytes, driver::Stream on) {
  const auto stream = caller::stream(on);
  if (bytes == 0) return;
  queue_copy(on_device(to, bytes), on_device(from, bytes), bytes, stream);
}

void fill(Address to, unsigned char value, std::size_t bytes, driver::Stream on) {
  const auto stream = caller::stream(on);
  if (bytes == 0) return;
  caller::device().scheduler.submit(stream, WhenFull::wait,
                                    [target = on_device(to, bytes), value, bytes] {
                                      std::memset(target.bytes, value, bytes);
                                      if (target.shadow != nullptr)
                                        target.shadow->mark(address_of(target.bytes), bytes);
                                      return std::nullopt;
                                    });
}

}  // namespace

void add_memory_calls(driver::Table& table) {
  table.memory_info = entry<memory_info>;
  table.allocate = entry<allocate>;
  table.free = entry<free>;
  table.allocate_host = entry<allocate_host>;
  table.free_host = entry<free_host>;
  table.pointer_attribute = entry<pointer_attribute>;
  table.pool_create = entry<pool_create>;
  table.pool_set = entry<pool_set>;
  table.pool_trim = entry<pool_trim>;
  table.pool_allocate = entry<pool_allocate>;
  table.pool_free = entry<pool_free>;
  table.upload = entry<upload>;
  table.download = entry<download>;
  table.copy = entry<copy>;
  table.fill = entry<fill>;
}

}  // namespace cukiln::cpu
