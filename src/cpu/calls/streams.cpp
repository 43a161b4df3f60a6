#include <chrono>

#include "cpu/calls/calls.hpp"

namespace cukiln::cpu {
namespace {

Scheduler& scheduler() { return caller::device().scheduler; }

Event::Recording recording_of(driver::Event event) {
  return caller::device().events.at(event)->latest();
}

/// Any device's event can be waited for and asked about, but not recorded or timed.
Frontier frontier_of(driver::Event event) {
  caller::device();
  for (const Device* owner : opened_devices()) {
    if (owner->events.contains(event)) return owner->events.at(event)->latest().frontier;
  }
  throw Refusal(Status::invalid_handle);
}

Status query(const Frontier& frontier) {
  if (!scheduler().has_reached(frontier)) return Status::not_ready;
  scheduler().synchronize(frontier);
  return Status::success;
}

void stream_create(driver::Stream* stream, unsigned flags) {
  Device& device = caller::device();
  require(stream != nullptr && (flags & ~driver::stream_non_blocking) == 0);
  *stream = device.streams.add(device.scheduler.open(flags != driver::stream_non_blocking));
}

void stream_destroy(driver::Stream stream) {
  scheduler().close(*caller::device().streams.remove(stream));
}

Status stream_query(driver::Stream stream) {
  return query(scheduler().frontier(caller::stream(stream)));
}

void stream_synchronize(driver::Stream stream) {
  scheduler().synchronize(scheduler().frontier(caller::stream(stream)));
}

void stream_wait(driver::Stream stream, driver::Event event, unsigned flags) {
  require(flags == 0);
  scheduler().submit(caller::stream(stream), WhenFull::squeeze_in, nullptr, frontier_of(event));
}

void event_create(driver::Event* event, unsigned flags) {
  constexpr unsigned blocking_sync = 1;  // Every wait here blocks.
  Device& device = caller::device();
  const bool is_timed = (flags & driver::event_disable_timing) == 0;
  const unsigned allowed =
      blocking_sync | (is_timed ? 0 : driver::event_disable_timing | driver::event_interprocess);
  require(event != nullptr && (flags & ~allowed) == 0);
  *event = device.events.add(std::make_shared<Event>(is_timed));
}

void event_destroy(driver::Event event) { caller::device().events.remove(event); }

void event_record(driver::Event event, driver::Stream stream) {
  caller::device().events.at(event)->record(scheduler(), caller::stream(stream));
}

Status event_query(driver::Event event) { return query(frontier_of(event)); }

void event_synchronize(driver::Event event) { scheduler().synchronize(frontier_of(event)); }

Status event_elapsed(float* milliseconds, driver::Event start, driver::Event end) {
  require(milliseconds != nullptr);
  const Event::Recording from = recording_of(start);
  const Event::Recording to = recording_of(end);
  require(from.time && to.time, Status::invalid_handle);
  if (!scheduler().has_reached(from.frontier) || !scheduler().has_reached(to.frontier)) {
    return Status::not_ready;
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*to.time - *from.time).count();
  return Status::success;
}

}  // namespace

void add_stream_calls(driver::Table& table) {
  table.stream_create = entry<stream_create>;
  table.stream_destroy = entry<stream_destroy>;
  table.stream_query = entry<stream_query>;
  table.stream_synchronize = entry<stream_synchronize>;
  table.stream_wait = entry<stream_wait>;
  table.event_create = entry<event_create>;
  table.event_destroy = entry<event_destroy>;
  table.event_record = entry<event_record>;
  table.event_query = entry<event_query>;
  table.event_synchronize = entry<event_synchronize>;
  table.event_elapsed = entry<event_elapsed>;
}

}  // namespace cukiln::cpu
