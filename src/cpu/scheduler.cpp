#include "cpu/scheduler.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <iterator>
#include <utility>

#include "cpu/refusal.hpp"
#include "cpu/waiting.hpp"
#include "support/workers.hpp"

namespace cukiln::cpu {

class Stream {
 public:
  struct Operation {
    Work work;
    Frontier after;
    std::thread::id submitter;
  };

  explicit Stream(bool is_blocking) : is_blocking(is_blocking) {}

  bool is_idle() const { return completed == submitted; }

  const bool is_blocking;
  bool is_closed = false;
  bool has_thread = false;
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;
  std::deque<Operation> queue;
  std::condition_variable roused;      // There is work, or the stream has closed.
  std::condition_variable progressed;  // `completed` has risen.
};

namespace {

constexpr std::size_t queue_capacity = 1024;  // About what a GPU's stream holds.

Mark end_of(const std::shared_ptr<Stream>& stream) { return {stream, stream->submitted}; }

bool is_reached(const Mark& mark) { return mark.stream->completed >= mark.count; }

void wait_for(const Frontier& frontier, std::unique_lock<std::mutex>& lock) {
  for (const Dependency& dependency : frontier) {
    dependency.mark.stream->progressed.wait(lock, [&] { return is_reached(dependency.mark); });
  }
}

}  // namespace

Scheduler::Common& Scheduler::common() {
  static auto& instance = *new Common;
  return instance;
}

Scheduler::Scheduler() : legacy_(std::make_shared<Stream>(false)) {
  const std::lock_guard lock(common_.mutex);
  common_.schedulers.push_back(this);
}

std::shared_ptr<Stream> Scheduler::open(bool is_blocking) {
  const std::lock_guard lock(common_.mutex);
  return streams_.emplace_back(std::make_shared<Stream>(is_blocking));
}

void Scheduler::close(Stream& stream) {
  const std::lock_guard lock(common_.mutex);
  stream.is_closed = true;
  stream.roused.notify_one();
  forget_finished_streams();
}

void Scheduler::forget_finished_streams() {
  std::erase_if(streams_, [&](const std::shared_ptr<Stream>& stream) {
    return stream->is_closed && stream->is_idle() && !common_.faults.has_fault_from(*stream);
  });
}

Mark Scheduler::submit(const std::shared_ptr<Stream>& stream, WhenFull when_full, Work work,
                       Frontier after) {
  std::unique_lock lock(common_.mutex);
  const auto has_room = [&] { return stream->queue.size() < queue_capacity; };
  if (when_full == WhenFull::squeeze_in) {
    stream->progressed.wait_for(lock, interruption_period, has_room);
  } else if (!wait_unless_interrupted(stream->progressed, lock, has_room)) {
    interrupt(lock);
  }
  if (!stream->has_thread) {
    start_worker([this, stream] { serve(stream); });
    stream->has_thread = true;
  }
  add_implicit_order(*stream, after);
  stream->queue.push_back({std::move(work), std::move(after), std::this_thread::get_id()});
  Mark done{stream, ++stream->submitted};
  lock.unlock();
  stream->roused.notify_one();
  return done;
}

std::stop_token Scheduler::stop_token() {
  const std::lock_guard lock(common_.mutex);
  return common_.stop.get_token();
}

void Scheduler::interrupt() {
  std::unique_lock lock(common_.mutex);
  interrupt(lock);
}

// The queues are drained, as a copy in them may be writing to memory that is about to go.
void Scheduler::interrupt(Lock& lock) {
  common_.interrupter = std::this_thread::get_id();
  std::exchange(common_.stop, {}).request_stop();
  Frontier queued;
  for (const Scheduler* each : common_.schedulers) {
    std::ranges::move(each->everything(), std::back_inserter(queued));
  }
  wait_for(queued, lock);
  throw Refusal(Status::timeout);
}

void Scheduler::add_implicit_order(const Stream& stream, Frontier& frontier) {
  const auto follow = [&](const std::shared_ptr<Stream>& other) {
    if (other->is_idle() && !common_.faults.has_fault_from(*other)) return;
    frontier.push_back({end_of(other), true});
  };
  if (stream.is_blocking) follow(legacy_);
  if (&stream != legacy_.get()) return;
  for (const auto& other : streams_) {
    if (other->is_blocking) follow(other);
  }
}

Frontier Scheduler::frontier(const std::shared_ptr<Stream>& stream) {
  const std::lock_guard lock(common_.mutex);
  Frontier frontier{{end_of(stream)}};
  if (stream == legacy_) add_implicit_order(*stream, frontier);
  return frontier;
}

Frontier Scheduler::frontier() {
  const std::lock_guard lock(common_.mutex);
  return everything();
}

Frontier Scheduler::everything() const {
  Frontier frontier{{end_of(legacy_)}};
  for (const auto& stream : streams_) frontier.push_back({end_of(stream)});
  return frontier;
}

bool Scheduler::has_reached(const Frontier& frontier) {
  const std::lock_guard lock(common_.mutex);
  return std::ranges::all_of(frontier, is_reached, &Dependency::mark);
}

void Scheduler::wait(const Frontier& frontier) {
  std::unique_lock lock(common_.mutex);
  wait(frontier, lock);
}

void Scheduler::wait(const Frontier& frontier, Lock& lock) {
  for (const Dependency& dependency : frontier) {
    const auto is_over = [&] { return is_reached(dependency.mark); };
    if (!wait_unless_interrupted(dependency.mark.stream->progressed, lock, is_over)) {
      interrupt(lock);
    }
  }
}

void Scheduler::synchronize(const Frontier& frontier) {
  std::unique_lock lock(common_.mutex);
  wait(frontier, lock);
  if (const auto fault = common_.faults.take(frontier)) throw Refusal(fault->status, fault->detail);
}

void Scheduler::serve(const std::shared_ptr<Stream>& stream) {
  std::unique_lock lock(common_.mutex);
  while (true) {
    stream->roused.wait(lock, [&] { return stream->is_closed || !stream->queue.empty(); });
    if (stream->queue.empty()) break;
    Stream::Operation operation = std::move(stream->queue.front());
    stream->queue.pop_front();
    const Mark done{stream, stream->completed + 1};
    wait_for(operation.after, lock);
    for (const Dependency& earlier : operation.after) common_.faults.order(earlier, done);

    lock.unlock();
    std::optional<Fault> fault = operation.work ? operation.work() : std::nullopt;
    operation.work = nullptr;  // What it kept alive goes before any waiter wakes.
    lock.lock();

    // The thread that was interrupted knows that its kernels were stopped. Others must be told.
    if (fault && fault->status == stopped_status && operation.submitter == common_.interrupter) {
      fault.reset();
    }
    if (fault) common_.faults.add(std::move(*fault), done, operation.submitter);
    stream->completed = done.count;
    stream->progressed.notify_all();
  }
  stream->has_thread = false;
  forget_finished_streams();
}

}  // namespace cukiln::cpu
