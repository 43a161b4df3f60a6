#include "compat/copies.hpp"

#include <initializer_list>

#include "runtime/transfer.hpp"
#include "runtime/waiter.hpp"
#include "support/format.hpp"
#include "support/profiler_range.hpp"

namespace cukiln::compat {
namespace {

void require_room(const Transfer& how, std::size_t bytes, std::size_t room) {
  if (bytes <= room) return;
  throw Failure(how.routine, Status::invalid_value,
                format("{} bytes would run past the end of the allocation, which has {} from there",
                       bytes, room));
}

/// Runs `queue`, a call that touches `bytes` at each of the extents.
template <class Queue>
void transfer(const Transfer& how, std::initializer_list<Extent> extents, std::size_t bytes,
              Queue queue) {
  for (const Extent& extent : extents) require_room(how, bytes, extent.bytes);
  const Device device = how.stream.device();
  const Routine routine(device, how.routine);
  detail::StreamState& stream = *how.stream.state();
  stream.refuse_if_recording("a PyCUDA copy or fill");
  const Status status = queue(device.state().api, stream.handle);
  if (status == Status::invalid_value) {
    // The driver checks the bounds of a bare address, but does not say so.
    for (const Extent& extent : extents) {
      Address base = 0;
      std::size_t size = 0;
      if (routine.attempt(&Table::address_range, &base, &size, extent.address) != Status::success) {
        throw Failure(how.routine, status, format("{:#x} is in no allocation", extent.address));
      }
      require_room(how, bytes, base + size - extent.address);
    }
  }
  check(device, how.routine, status);
  if (how.wait == Wait::yes) {
    check(device, how.routine, device.state().waiter->for_stream(stream.handle));
  }
}

/// Bytes from the first element to the end of the last, or the most that there can be.
std::size_t span_of(const Fill& fill) {
  if (fill.width == 0 || fill.rows == 0) return 0;
  using Wide = unsigned __int128;
  const Wide bytes =
      Wide{fill.pitch.value_or(0)} * (fill.rows - 1) + Wide{fill.width} * fill.element_bytes;
  return std::min<Wide>(bytes, SIZE_MAX);
}

}  // namespace

void upload(const Transfer& how, Extent to, std::span<const std::byte> from) {
  transfer(how, {to}, from.size(), [&](const Table&, driver::Stream) {
    return detail::upload(*how.stream.state(), to.address, from.data(), from.size());
  });
}

void download(const Transfer& how, std::span<std::byte> to, Extent from) {
  transfer(how, {from}, to.size(), [&](const Table&, driver::Stream) {
    return detail::download(*how.stream.state(), to.data(), from.address, to.size());
  });
}

void copy(const Transfer& how, Extent to, Extent from, std::size_t bytes) {
  const ProfilerRange range("copy on {}: {} bytes", how.stream.state()->device.id, bytes);
  transfer(how, {to, from}, bytes, [&](const Table& api, driver::Stream on) {
    return api.copy(to.address, from.address, bytes, on);
  });
}

void copy(const Transfer& how, const driver::BoxCopy& box) {
  const ProfilerRange range("copy of a box on {}", how.stream.state()->device.id);
  transfer(how, {}, 0, [&](const Table& api, driver::Stream on) { return api.copy_box(&box, on); });
}

std::unique_ptr<detail::Staging> stage(const Stream& stream,
                                       std::vector<detail::Staging::HostArray> arrays) {
  using detail::Staging;
  const Routine routine(stream.device(), "cuMemAlloc");
  stream.state()->refuse_if_recording("a PyCUDA launch");
  std::unique_ptr<Staging> staging;
  try {
    staging =
        std::make_unique<Staging>(*stream.state(), std::move(arrays), Staging::Overlaps::parted);
  } catch (const OutOfMemoryError& error) {
    throw Failure("cuMemAlloc", Status::out_of_memory, error.what());
  } catch (const Error& error) {
    // A GPU repeats a fault, which can then be told in PyCUDA's words.
    const Status status = routine.attempt(&Table::stream_query, stream.state()->handle);
    if (detail::is_fault(status) && *stream.device().state().api.fault_detail() == '\0') {
      throw Failure("cuMemAlloc", status, error.what());
    }
    if (detail::is_fault(status)) raise(stream.device(), "cuMemAlloc", status);
    throw;
  }
  check(stream.device(), "cuMemcpyHtoD", staging->start());
  return staging;
}

void finish(Device device, detail::Staging& staging) {
  const detail::ContextScope scope(device.state());
  check(device, "cuCtxSynchronize", staging.finish());
}

bool is_host_visible(Device device, Address address) {
  const Routine in_context(device, "cuPointerGetAttribute");
  int is_managed = 0;
  const Table& api = device.state().api;
  driver::insist(api.pointer_attribute, &is_managed, driver::PointerAttribute::is_managed, address);
  unsigned flags = 0;
  return is_managed != 0 || driver::insist(api.host_flags, &flags,
                                           reinterpret_cast<void*>(address)) == Status::success;
}

void fill(const Transfer& how, Extent to, const Fill& with) {
  transfer(how, {to}, span_of(with), [&](const Table& api, driver::Stream on) {
    const auto queue = [&](auto one_row, auto many_rows) {
      return with.pitch ? many_rows(to.address, *with.pitch, with.value, with.width, with.rows, on)
                        : one_row(to.address, with.value, with.width, on);
    };
    switch (with.element_bytes) {
      case 1: return queue(api.fill, api.fill_rows);
      case 2: return queue(api.fill_16, api.fill_rows_16);
      default: return queue(api.fill_32, api.fill_rows_32);
    }
  });
}

}  // namespace cukiln::compat
