// Copies and fills. Each moves a box of bytes, and a plain range is a box with one row.

#include <algorithm>
#include <cstring>

#include "cpu/calls/calls.hpp"
#include "cpu/executor/shadow.hpp"
#include "cpu/limits.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::Address;
using driver::BoxCopy;
using driver::MemoryType;

void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }
Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

struct Box {
  std::size_t width;  ///< In bytes.
  std::size_t rows = 1;
  std::size_t slices = 1;

  bool is_empty() const { return width == 0 || rows == 0 || slices == 0; }
  std::size_t bytes() const { return multiply_add(multiply_add(width, rows), slices); }
};

/// Where a box lies.
struct Placement {
  Address address;
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;

  Address row(std::size_t y, std::size_t z) const {
    return address + y * row_pitch + z * slice_pitch;
  }

  /// From its first byte to past its last.
  std::size_t reach(const Box& box) const {
    return multiply_add(box.slices - 1, slice_pitch,
                        multiply_add(box.rows - 1, row_pitch, box.width));
  }
};

/// One end of a copy.
struct Endpoint : Placement {
  std::shared_ptr<void> owner{};  ///< Null for pageable memory, which only the caller keeps alive.
  Shadow* shadow = nullptr;
  bool is_host = true;
};

/// `base` says which allocation is meant, so that no offset can carry the box into another.
Endpoint in_memory_of(const Device& owner, Address base, const Placement& at, const Box& box) {
  Region region = owner.memory.holding(base, multiply_add(1, at.address - base, at.reach(box)));
  const bool is_host = region.kind == MemoryKind::pinned || region.kind == MemoryKind::registered;
  return {at, std::move(region.owner), region.shadow, is_host};
}

/// With unified addressing, an address says which device it is on.
Endpoint on_device(Address base, const Placement& at, const Box& box) {
  const Device& current = caller::device();
  const Device* owner = owner_of_address(base);
  return in_memory_of(owner != nullptr ? *owner : current, base, at, box);
}

Endpoint anywhere(Address base, const Placement& at, const Box& box) {
  require(base != 0);
  caller::device();
  const Device* owner = owner_of_address(base);
  return owner != nullptr ? in_memory_of(*owner, base, at, box) : Endpoint{at};
}

Endpoint on_device(Address address, std::size_t bytes) {
  return on_device(address, {address}, {bytes});
}

Endpoint on_host(const void* pointer, std::size_t bytes) {
  return anywhere(address_of(pointer), {address_of(pointer)}, {bytes});
}

void copy_now(const Endpoint& to, const Endpoint& from, const Box& box) {
  for (std::size_t z = 0; z < box.slices; ++z) {
    for (std::size_t y = 0; y < box.rows; ++y) {
      const Address target = to.row(y, z);
      const Address source = from.row(y, z);
      std::memmove(pointer_to(target), pointer_to(source), box.width);
      if (to.shadow != nullptr) to.shadow->copy(target, from.shadow, source, box.width);
    }
  }
}

Endpoint staged(const Endpoint& from, const Box& box) {
  const auto bytes = std::make_shared_for_overwrite<std::byte[]>(box.bytes());
  const Endpoint snapshot{{address_of(bytes.get()), box.width, box.width * box.rows}, bytes};
  copy_now(snapshot, from, box);
  return snapshot;
}

// Pageable bytes are the caller's again on return. As on a GPU, a few are set aside, and for more
// the call waits its turn in the stream.
void transfer(const Endpoint& to, Endpoint from, const Box& box,
              const std::shared_ptr<Stream>& stream) {
  constexpr std::size_t most_staged = 256 * 1024;
  Scheduler& scheduler = caller::device().scheduler;
  if (to.owner && !from.owner && box.bytes() <= most_staged) from = staged(from, box);
  const Mark copied = scheduler.submit(stream, WhenFull::wait, [to, from, box] {
    copy_now(to, from, box);
    return std::nullopt;
  });
  if (!to.owner) {
    scheduler.synchronize({{copied}});
  } else if (!from.owner) {
    scheduler.wait({{copied}});
  }
}

/// The ends are looked up only if there is something to copy.
template <class To, class From>
void queue_range(Endpoint (*find_to)(To, std::size_t), To to,
                 Endpoint (*find_from)(From, std::size_t), From from, std::size_t bytes,
                 driver::Stream on) {
  if (bytes == 0) return caller::queue(on, [](const auto&) {});
  caller::queue(on, [target = find_to(to, bytes), source = find_from(from, bytes),
                     bytes](const auto& stream) { transfer(target, source, {bytes}, stream); });
}

void upload(Address to, const void* from, std::size_t bytes, driver::Stream on) {
  queue_range(on_device, to, on_host, from, bytes, on);
}

void download(void* to, Address from, std::size_t bytes, driver::Stream on) {
  queue_range(on_host, static_cast<const void*>(to), on_device, from, bytes, on);
}

void copy(Address to, Address from, std::size_t bytes, driver::Stream on) {
  queue_range(on_device, to, on_device, from, bytes, on);
}

void copy_peer(Address to, driver::Context to_context, Address from, driver::Context from_context,
               std::size_t bytes, driver::Stream on) {
  const Device& to_device = owner_of(to_context);
  const Device& from_device = owner_of(from_context);
  const auto stream = caller::stream(on);
  if (bytes == 0) return;
  transfer(in_memory_of(to_device, to, {to}, {bytes}),
           in_memory_of(from_device, from, {from}, {bytes}), {bytes}, stream);
}

/// `given`, or if that is 0, the least that holds `count` from `start` on.
std::size_t room_for(std::size_t start, std::size_t count, std::size_t given, const char* unit) {
  const std::size_t least = multiply_add(1, start, count);
  if (given == 0 || given >= least) return std::max(given, least);
  throw Refusal(Status::invalid_value,
                format("the copy needs {} {}, but there are only {}", least, unit, given));
}

Placement place(Address base, const BoxCopy::End& end, const Box& box) {
  const std::size_t pitch = room_for(end.x_bytes, box.width, end.pitch, "bytes in a row");
  const std::size_t slice = multiply_add(pitch, room_for(end.y, box.rows, end.height, "rows"));
  const std::size_t offset = multiply_add(end.z, slice, end.y * pitch + end.x_bytes);
  return {multiply_add(1, base, offset), pitch, slice};
}

Endpoint in_array(BoxCopy::End end, const Box& box) {
  const auto array = caller::device().arrays.at(end.array);
  if (end.x_bytes % array->element_bytes != 0 || box.width % array->element_bytes != 0) {
    throw Refusal(Status::invalid_value,
                  format("the copy splits the array's elements of {} bytes", array->element_bytes));
  }
  end.pitch = array->row_bytes();
  end.height = array->rows();
  room_for(end.z, box.slices, array->slices(), "slices");
  return on_device(array->address, place(array->address, end, box), box);
}

Endpoint locate(const BoxCopy::End& end, const Box& box) {
  require(end.level == 0);
  if (end.type == MemoryType::array) return in_array(end, box);
  require(end.pitch <= limits::pitch);
  const Address base = end.type == MemoryType::host ? address_of(end.host) : end.device;
  if (end.type == MemoryType::device) return on_device(base, place(base, end, box), box);
  require(end.type == MemoryType::host || end.type == MemoryType::unified);
  return anywhere(base, place(base, end, box), box);
}

void copy_box(const BoxCopy* copy, driver::Stream on) {
  const auto stream = caller::stream(on);
  const Box box{pointee(copy).width_bytes, copy->height, copy->depth};
  if (box.is_empty()) return;
  const Endpoint to = locate(copy->to, box);
  const Endpoint from = locate(copy->from, box);
  transfer(to, from, box, stream);
  // The manual makes a copy within the host synchronous, even between pinned ends.
  Scheduler& scheduler = caller::device().scheduler;
  if (to.is_host && from.is_host) scheduler.synchronize(scheduler.frontier(stream));
}

template <class Value>
void fill_rows(Address to, std::size_t pitch, Value value, std::size_t width, std::size_t rows,
               driver::Stream on) {
  const Box box{multiply_add(width, sizeof(Value)), rows};
  if (box.is_empty()) return caller::queue(on, [](const auto&) {});
  require(to % sizeof(Value) == 0);
  require(rows == 1 || (pitch >= box.width && pitch % sizeof(Value) == 0));
  const Endpoint target = on_device(to, {to, pitch}, box);
  if (!caller::device().reach.find(to)) {
    throw Refusal(Status::invalid_value, "a fill cannot reach another device's memory");
  }
  const Work work = [target, value, box] {
    for (std::size_t y = 0; y < box.rows; ++y) {
      const Address row = target.row(y, 0);
      std::fill_n(static_cast<Value*>(pointer_to(row)), box.width / sizeof(Value), value);
      if (target.shadow != nullptr) target.shadow->mark(row, box.width);
    }
    return std::nullopt;
  };
  caller::queue(on, [work](const auto& stream) {
    caller::device().scheduler.submit(stream, WhenFull::wait, work);
  });
}

template <class Value>
void fill(Address to, Value value, std::size_t count, driver::Stream on) {
  fill_rows(to, 0, value, count, 1, on);
}

}  // namespace

void add_transfer_calls(driver::Table& table) {
  table.upload = entry<upload>;
  table.download = entry<download>;
  table.copy = entry<copy>;
  table.copy_peer = entry<copy_peer>;
  table.copy_box = entry<copy_box>;
  table.fill = entry<fill<unsigned char>>;
  table.fill_16 = entry<fill<unsigned short>>;
  table.fill_32 = entry<fill<unsigned>>;
  table.fill_rows = entry<fill_rows<unsigned char>>;
  table.fill_rows_16 = entry<fill_rows<unsigned short>>;
  table.fill_rows_32 = entry<fill_rows<unsigned>>;
}

}  // namespace cukiln::cpu
