#include "runtime/waiter.hpp"

#include <chrono>
#include <cstring>
#include <thread>

#include "runtime/launch_log.hpp"
#include "support/interruption.hpp"

namespace cukiln::detail {
namespace {

using driver::Status;
using Clock = std::chrono::steady_clock;

/// A query holds a lock that other threads' launches need, so a wait spaces its queries out. The
/// pause is a thousandth of the time waited, and is slept only once that is long enough to sleep.
void pause_after(Clock::duration waited, Clock::time_point now) {
  const Clock::duration pause = std::min<Clock::duration>(waited / 1000, interruption_period / 10);
  if (pause >= std::chrono::milliseconds(1)) return std::this_thread::sleep_for(pause);
  if (pause < std::chrono::microseconds(1)) return;
  while (Clock::now() < now + pause) {
  }
}

template <class Handle>
Status poll(Status (*query)(Handle), Handle handle) {
  Status status = query(handle);
  if (status != Status::not_ready) return status;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point asked = start; (status = query(handle)) == Status::not_ready;) {
    const Clock::time_point now = Clock::now();
    pause_after(now - start, now);
    if (now - asked < interruption_period) continue;
    if (is_interrupted()) return Status::timeout;
    asked = Clock::now();
  }
  return status;
}

}  // namespace

bool Waiter::polls() const {
  return !device_.heeds_interruption && this_thread_hears_signals() &&
         device_.launches->work() - finished_work_.load(std::memory_order_relaxed) >=
             LaunchLog::open_ended;
}

template <class Handle>
Status Waiter::wait(Handle handle, Status (*query)(Handle), Status (*block)(Handle)) {
  if (!polls()) return block(handle);
  const Status status = poll(query, handle);
  if (status == Status::timeout || (status == Status::success && !may_print_)) return status;
  // This returns at once. It flushes what kernels have printed, a failed assertion included.
  const Status flushed = block(handle);
  return status != Status::success ? status : flushed;
}

Status Waiter::for_stream(driver::Stream stream) {
  return wait(stream, device_.api.stream_query, device_.api.stream_synchronize);
}

Status Waiter::for_event(driver::Event event) {
  return wait(event, device_.api.event_query, device_.api.event_synchronize);
}

std::optional<Status> Waiter::for_device() {
  const std::uint64_t work = device_.launches->work();
  const bool had_abandoned_landing = abandoned_landing_.load() != nullptr;
  // The driver has no query for a device. The legacy stream's covers all but non-blocking streams.
  if (const Status status = before_blocking_on(nullptr); status != Status::success) return status;
  const std::optional<Status> status = device_.try_synchronize();
  if (status != Status::success) return status;
  finished_work_.store(work, std::memory_order_relaxed);
  if (had_abandoned_landing && this_thread_hears_signals()) {
    if (void* landing = abandoned_landing_.exchange(nullptr)) free_landing_ = landing;
  }
  return status;
}

Status Waiter::before_blocking_on(driver::Stream stream) {
  if (!polls()) return Status::success;
  const Status status = poll(device_.api.stream_query, stream);
  if (is_fault(status)) device_.api.stream_synchronize(stream);  // For an assertion's text.
  return status;
}

Status Waiter::download(void* to, driver::Address from, std::size_t bytes, driver::Stream stream) {
  const driver::Table& api = device_.api;
  void* landing = bytes <= landing_bytes && polls() ? free_landing_.exchange(nullptr) : nullptr;
  if (landing == nullptr) {
    if (const Status status = before_blocking_on(stream); status != Status::success) return status;
    if (polls()) make_landing();
    return api.download(to, from, bytes, stream);
  }
  if (const Status status = api.download(landing, from, bytes, stream); status != Status::success) {
    free_landing_ = landing;
    return status;
  }
  const Status status = for_stream(stream);
  if (status == Status::success) std::memcpy(to, landing, bytes);
  (status == Status::success ? free_landing_ : abandoned_landing_) = landing;
  return status;
}

// Pinning may wait for running kernels, so it is done just after a wait.
void Waiter::make_landing() {
  if (has_landing_.exchange(true)) return;
  void* landing = nullptr;
  if (device_.api.allocate_host(&landing, landing_bytes, 0) == Status::success) {
    free_landing_ = landing;
  } else {
    has_landing_ = false;
  }
}

void Waiter::note_image(std::string_view code) {
  const bool may_be_compressed = code.starts_with("\x50\xed\x55\xba");  // A fatbin.
  if (may_be_compressed || code.find("vprintf") != std::string_view::npos) may_print_ = true;
}

}  // namespace cukiln::detail
