#include "runtime/staging.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cukiln/error.hpp"
#include "runtime/transfer.hpp"
#include "runtime/waiter.hpp"

namespace cukiln::detail {
namespace {

using driver::Address;
using driver::Status;
using HostArray = Staging::HostArray;

void* host_start(const HostArray& array) { return reinterpret_cast<void*>(array.begin); }
std::size_t bytes_of(const HostArray& array) { return array.end - array.begin; }

}  // namespace

/// Arrays whose distances are fixed. They are placed to suit the strictest pointer.
struct Staging::Group {
  std::span<HostArray*> arrays;
  std::uint64_t end;

  std::uint64_t begin() const { return arrays.front()->begin; }

  std::uint64_t padding() const {
    const HostArray& strictest = **std::ranges::max_element(arrays, {}, &HostArray::alignment);
    return (begin() - strictest.begin) & (strictest.alignment - 1);
  }

  std::uint64_t bytes() const { return padding() + end - begin(); }

  /// Kernels count on an allocation's alignment, and some on the padding after it.
  std::uint64_t bytes_in_parcel() const {
    constexpr std::uint64_t alignment = 512;
    return (bytes() + alignment - 1) / alignment * alignment;
  }

  /// In this order, all that goes in is adjacent, and so is all that comes back.
  int rank() const {
    if (std::ranges::none_of(arrays, &HostArray::comes_back)) return 0;
    return std::ranges::any_of(arrays, &HostArray::goes_in) ? 1 : 2;
  }

  void place_at(Address start) const {
    start += padding();
    for (HostArray* array : arrays) {
      array->on_device = start + (array->begin - begin());
      if ((array->on_device & (array->alignment - 1)) == 0) continue;
      throw ArgumentError(
          "host arrays overlap at a distance that breaks a parameter's alignment. Pass a copy of "
          "one of them.");
    }
  }
};

Staging::Staging(StreamState& stream, std::vector<HostArray> arrays, Overlaps overlaps)
    : stream_(stream), arrays_(std::move(arrays)) {
  std::vector<HostArray*> by_address;
  by_address.reserve(arrays_.size());
  for (HostArray& array : arrays_) by_address.push_back(&array);
  std::ranges::sort(by_address, {}, &HostArray::begin);

  std::vector<Group> small;
  std::size_t room = stream.device.checks_bounds ? 0 : parcel_capacity;
  for (auto first = by_address.begin(); first != by_address.end();) {
    std::uint64_t end = (*first)->end;
    auto last = first + 1;
    for (; overlaps == Overlaps::kept && last != by_address.end() && (*last)->begin < end; ++last) {
      end = std::max(end, (*last)->end);
    }
    const Group group{{first, last}, end};
    const std::uint64_t bytes = group.bytes_in_parcel();
    // A parcel is packed at once, but queued work may have yet to fill pinned memory.
    if (bytes != 0 && bytes <= room && is_pageable(stream.device, host_start(**first))) {
      room -= bytes;
      small.push_back(group);
    } else {
      group.place_at(buffers_.emplace_back(stream_, group.bytes()).address());
    }
    first = last;
  }
  place_in_parcel(small);
}

// After a failure, a copy that is still queued would overwrite the caller's array at some later
// time.
Staging::~Staging() {
  if (!may_write_to_host_) return;
  DeviceState& device = stream_.device;
  clean_up(device, [&] { driver::insist(device.api.stream_synchronize, stream_.handle); });
}

void Staging::place_in_parcel(std::span<Group> groups) {
  if (groups.empty()) return;
  std::ranges::sort(groups, {}, &Group::rank);
  std::size_t bytes = 0;
  for (const Group& group : groups) bytes += group.bytes_in_parcel();
  parcel_on_host_.resize(bytes);
  Address next = parcel_.emplace(stream_, bytes).address();
  for (const Group& group : groups) {
    group.place_at(next);
    next += group.bytes_in_parcel();
  }
}

std::optional<std::size_t> Staging::offset_in_parcel(const HostArray& array) const {
  if (!parcel_) return std::nullopt;
  const std::size_t offset = array.on_device - parcel_->address();
  return offset < parcel_on_host_.size() ? std::optional(offset) : std::nullopt;
}

Status Staging::start() {
  // The driver may block in an upload that is too large for a parcel.
  Status status = buffers_.empty() ? Status::success
                                   : stream_.device.waiter->before_blocking_on(stream_.handle);
  const auto send = [&](Address to, const void* from, std::size_t bytes) {
    if (status == Status::success) status = upload(stream_, to, from, bytes);
  };
  std::size_t filled = 0;
  for (const HostArray& array : arrays_) {
    if (!array.goes_in || bytes_of(array) == 0) continue;
    if (const auto offset = offset_in_parcel(array)) {
      std::memcpy(&parcel_on_host_[*offset], host_start(array), bytes_of(array));
      filled = std::max(filled, *offset + bytes_of(array));
    } else {
      send(array.on_device, host_start(array), bytes_of(array));
    }
  }
  if (parcel_ && filled != 0) send(parcel_->address(), parcel_on_host_.data(), filled);
  stream_.mark_if_borrowed();
  return status;
}

Status Staging::finish() {
  Status status = Status::success;
  bool is_idle = false;
  const auto fetch = [&](void* to, Address from, std::size_t bytes) {
    if (status != Status::success) return;
    status = download(stream_, to, from, bytes);
    may_write_to_host_ =
        (may_write_to_host_ || status == Status::success) && status != Status::timeout;
    is_idle = false;
  };
  const auto wait = [&] {
    if (status != Status::success || std::exchange(is_idle, true)) return;
    status = stream_.device.waiter->for_stream(stream_.handle);
    if (status == Status::success || status == Status::timeout) may_write_to_host_ = false;
  };

  const std::size_t end = parcel_on_host_.size();
  std::size_t first = end;
  for (const HostArray& array : arrays_) {
    if (array.comes_back) first = std::min(first, offset_in_parcel(array).value_or(end));
  }
  if (parcel_ && first != end) {
    fetch(&parcel_on_host_[first], parcel_->address() + first, end - first);
  }
  // In the arguments' order, since the last of several that overlap should win.
  for (const HostArray& array : arrays_) {
    if (!array.comes_back || bytes_of(array) == 0) continue;
    if (const auto offset = offset_in_parcel(array)) {
      wait();
      if (status != Status::success) return status;
      std::memcpy(host_start(array), &parcel_on_host_[*offset], bytes_of(array));
    } else {
      // A copy to pinned memory would stay queued after an interruption, and land later.
      if (status == Status::success)
        status = stream_.device.waiter->before_blocking_on(stream_.handle);
      fetch(host_start(array), array.on_device, bytes_of(array));
    }
  }
  wait();
  return status;
}

}  // namespace cukiln::detail
