#include <mutex>

#include "cpu/calls/calls.hpp"
#include "cpu/executor/addresses.hpp"
#include "cpu/executor/shadow.hpp"
#include "cpu/limits.hpp"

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

Address reserve(Device& device, std::size_t bytes, Kind kind, unsigned flags = 0) {
  if (bytes == 0) return 0;
  if (!device.memory.make_room(bytes)) device.scheduler.interrupt();
  return device.memory.allocate(bytes, kind, flags).address;
}

/// With unified addressing, an address means the same in every context.
Device& device_of(Address address) {
  Device& current = caller::device();
  Device* owner = owner_of_address(address);
  return owner != nullptr ? *owner : current;
}

// Any queued kernel that can reach the address may hold it, so this waits for them all.
void free_when_idle(Address address, Kind kind) {
  Device& device = device_of(address);
  if (address == 0) return;
  device.memory.retire(address, kind);
  try {
    for (Device* user : opened_devices()) {
      if (user == &device || is_shared(kind)) user->scheduler.wait(user->scheduler.frontier());
    }
  } catch (const Refusal&) {
    device.memory.release(address);  // An interruption leaves the devices idle too.
    throw;
  }
  device.memory.release(address);
}

void allocate(Address* address, std::size_t bytes) {
  Device& device = caller::device();
  require(address != nullptr && bytes != 0);
  *address = reserve(device, bytes, Kind::device);
}

/// The allocation of this kind that holds `address`, if there is one.
std::optional<Region> find(Address address, Kind kind) {
  std::optional<Region> region = device_of(address).memory.find(address);
  return region && region->kind == kind ? region : std::nullopt;
}

void allocate_pitched(Address* at, std::size_t* pitch, std::size_t width, std::size_t rows,
                      unsigned access) {
  constexpr std::size_t row_alignment = 512;  // As on a GPU.
  require(pitch != nullptr && width <= limits::pitch);
  require(access == 4 || access == 8 || access == 16);
  const std::size_t padded = align_up(width, row_alignment);
  allocate(at, multiply_add(padded, rows));
  *pitch = padded;
}

void allocate_managed(Address* address, std::size_t bytes, unsigned flags) {
  Device& device = caller::device();
  require(address != nullptr && bytes != 0);
  require(flags == driver::attach_global || flags == driver::attach_host);
  *address = reserve(device, bytes, Kind::managed);
}

// The host and every stream may use managed memory at once, so an attachment restricts nothing.
void attach_managed(driver::Stream to, Address address, std::size_t bytes, unsigned flags) {
  const bool is_legacy = caller::stream(to) == caller::device().scheduler.legacy_stream();
  const std::optional<Region> region = find(address, Kind::managed);
  require(region && region->address == address && (bytes == 0 || bytes == region->size));
  require(flags == driver::attach_global || flags == driver::attach_host ||
          (flags == driver::attach_single && !is_legacy));
}

void free(Address address) {
  free_when_idle(address, find(address, Kind::managed) ? Kind::managed : Kind::device);
}

void address_range(Address* base, std::size_t* bytes, Address at) {
  const std::optional<Region> region = device_of(at).memory.find(at);
  require(region && region->kind != Kind::heap, Status::not_found);
  if (base != nullptr) *base = region->address;
  if (bytes != nullptr) *bytes = region->size;
}

void allocate_host(void** pointer, std::size_t bytes, unsigned flags) {
  constexpr unsigned known_flags =
      driver::host_alloc_portable | driver::host_alloc_mapped | driver::host_alloc_write_combined;
  Device& device = caller::device();
  require(pointer != nullptr && (flags & ~known_flags) == 0);
  *pointer = pointer_to(reserve(device, bytes, Kind::pinned, flags));
}

void free_host(void* pointer) { free_when_idle(address_of(pointer), Kind::pinned); }

void host_register(void* pointer, std::size_t bytes, unsigned flags) {
  constexpr unsigned supported_flags = 0b0011;  // Portable and mapped.
  constexpr unsigned known_flags = 0b1111;      // Also I/O memory and read-only.
  Device& device = caller::device();
  require(pointer != nullptr && bytes != 0 && (flags & ~known_flags) == 0);
  if ((flags & ~supported_flags) != 0) {
    throw Refusal(Status::not_supported, "the CPU device registers no read-only or I/O memory");
  }
  static auto& one_at_a_time = *new std::mutex;
  const std::lock_guard lock(one_at_a_time);
  for (const Device* each : opened_devices()) {
    each->memory.require_adoptable(address_of(pointer), bytes);
  }
  device.memory.adopt(address_of(pointer), bytes);
}

void host_unregister(void* pointer) {
  require(pointer != nullptr);
  require(find(address_of(pointer), Kind::registered).has_value(),
          Status::host_memory_not_registered);
  free_when_idle(address_of(pointer), Kind::registered);
}

// With unified addressing, all page-locked memory is mapped, whatever its flags.
void host_device_address(Address* address, void* pointer, unsigned flags) {
  const Address at = address_of(pointer);
  require((find(at, Kind::pinned) || find(at, Kind::registered)) && flags == 0);
  pointee(address) = at;
}

void host_flags(unsigned* flags, void* pointer) {
  const std::optional<Region> region = find(address_of(pointer), Kind::pinned);
  require(region.has_value());
  pointee(flags) = device_of(region->address).memory.flags_of(*region);
}

void pointer_attribute(void* value, driver::PointerAttribute which, Address at) {
  for (const Device* device : opened_devices()) {
    const std::optional<Region> region = device->memory.find(at);
    if (!region) continue;
    if (which == driver::PointerAttribute::device_ordinal) {
      pointee(static_cast<int*>(value)) = device->ordinal;
      return;
    }
    if (which == driver::PointerAttribute::is_managed) {
      pointee(static_cast<int*>(value)) = region->kind == MemoryKind::managed ? 1 : 0;
      return;
    }
    require(which == driver::PointerAttribute::host_pointer);
    pointee(static_cast<void**>(value)) = pointer_to(at);
    if (region->shadow != nullptr) region->shadow->expose();
    return;
  }
  throw Refusal(Status::invalid_value);
}

// Unlike the call above, this one succeeds on memory that it does not know, and gives 0.
void pointer_attributes(unsigned count, driver::PointerAttribute* which, void** values,
                        Address at) {
  require(count == 1 && pointee(which) == driver::PointerAttribute::memory_type,
          Status::not_supported);
  int& type = pointee(static_cast<int*>(pointee(values)));
  type = 0;
  for (const Device* device : opened_devices()) {
    const std::optional<Region> region = device->memory.find(at);
    if (!region) continue;
    const bool is_host = region->kind == Kind::pinned || region->kind == Kind::registered;
    type = static_cast<int>(is_host ? driver::MemoryType::host : driver::MemoryType::device);
  }
}

void pool_create(driver::Pool* pool, const driver::PoolProperties* properties) {
  constexpr driver::PoolProperties usual;
  require(pool != nullptr && pointee(properties).allocation_type == usual.allocation_type &&
          properties->location_type == usual.location_type);
  require(properties->handle_types == usual.handle_types, Status::not_supported);
  *pool = device_at(properties->device).pools.add(std::make_shared<Pool>());
}

// The calls on pools document no code for a bad handle but this one.
Device& owner_of_pool(driver::Pool pool) {
  for (Device* device : opened_devices()) {
    if (device->pools.contains(pool)) return *device;
  }
  throw Refusal(Status::invalid_value);
}

void pool_set(driver::Pool pool, driver::PoolAttribute which, void* value) {
  owner_of_pool(pool);
  require(which == driver::PoolAttribute::release_threshold && value != nullptr);
}

void pool_trim(driver::Pool pool, std::size_t /*keep*/) { owner_of_pool(pool); }

void pool_allocate(Address* address, std::size_t bytes, driver::Pool pool, driver::Stream on) {
  caller::stream(on);
  Device& device = owner_of_pool(pool);  // Whichever device the stream is on.
  require(address != nullptr);
  *address = reserve(device, bytes, Kind::device);
}

void pool_free(Address address, driver::Stream on) {
  Device& device = device_of(address);
  const auto stream = caller::stream(on);
  if (address == 0) return;
  device.memory.retire(address, Kind::device);
  try {
    caller::device().scheduler.submit(stream, WhenFull::squeeze_in, [&device, address] {
      device.memory.release(address);
      return std::nullopt;
    });
  } catch (...) {
    device.memory.release(address);  // Or `make_room` would wait for it for ever.
    throw;
  }
}

void array_create(driver::CudaArray* array, const driver::ArrayDescriptor* descriptor) {
  Device& device = caller::device();
  require(array != nullptr);
  const auto made = std::make_shared<CudaArray>(pointee(descriptor));
  made->address = reserve(device, made->bytes(), Kind::device);
  *array = device.arrays.add(made);
}

void array_destroy(driver::CudaArray array) {
  free_when_idle(caller::device().arrays.remove(array)->address, Kind::device);
}

void array_descriptor(driver::ArrayDescriptor* descriptor, driver::CudaArray array) {
  pointee(descriptor) = caller::device().arrays.at(array)->descriptor;
}

}  // namespace

void add_memory_calls(driver::Table& table) {
  table.memory_info = entry<memory_info>;
  table.allocate = entry<allocate>;
  table.allocate_pitched = entry<allocate_pitched>;
  table.allocate_managed = entry<allocate_managed>;
  table.attach_managed = entry<attach_managed>;
  table.free = entry<free>;
  table.address_range = entry<address_range>;
  table.allocate_host = entry<allocate_host>;
  table.free_host = entry<free_host>;
  table.host_register = entry<host_register>;
  table.host_unregister = entry<host_unregister>;
  table.host_device_address = entry<host_device_address>;
  table.host_flags = entry<host_flags>;
  table.pointer_attribute = entry<pointer_attribute>;
  table.pointer_attributes = entry<pointer_attributes>;
  table.pool_create = entry<pool_create>;
  table.pool_set = entry<pool_set>;
  table.pool_trim = entry<pool_trim>;
  table.pool_allocate = entry<pool_allocate>;
  table.pool_free = entry<pool_free>;
  table.array_create = entry<array_create>;
  table.array_destroy = entry<array_destroy>;
  table.array_descriptor = entry<array_descriptor>;
}

}  // namespace cukiln::cpu
