#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "cpu/fault_log.hpp"

namespace cukiln::cpu {

/// What a stream's thread does for one operation. It must not throw.
using Work = std::function<std::optional<Fault>()>;

/// All that a wait waits for.
using Frontier = std::vector<Dependency>;

/// What an operation does when its stream's queue is full.
enum class WhenFull {
  wait,
  /// It pauses, and then joins the queue anyway. This is for bookkeeping, which is done in
  /// destructors and under callers' locks, where no interruption could be handled.
  squeeze_in,
};

/// One device's streams, each a queue with a thread of its own. Safe to share by threads.
///
/// A frontier may hold any device's marks. So a wait that is interrupted stops the queued kernels
/// of all devices, lets their other work finish, and throws a Refusal with Status::timeout.
class Scheduler {
 public:
  Scheduler();

  const std::shared_ptr<Stream>& legacy_stream() const { return legacy_; }

  /// A blocking stream takes turns with the legacy one.
  std::shared_ptr<Stream> open(bool is_blocking);

  /// Lets the stream's thread end, once it has done what is queued.
  void close(Stream& stream);

  /// Queues `work`, which may be empty, to run after the stream's earlier work and `after`.
  Mark submit(const std::shared_ptr<Stream>& stream, WhenFull when_full, Work work,
              Frontier after = {});

  /// Tells a kernel that is about to be queued of the next interruption.
  std::stop_token stop_token();

  /// Ends a wait that has been interrupted.
  [[noreturn]] void interrupt();

  /// What has been queued so far, on one stream or on all.
  Frontier frontier(const std::shared_ptr<Stream>& stream);
  Frontier frontier();

  bool has_reached(const Frontier& frontier);
  void wait(const Frontier& frontier);

  /// Waits, and then throws a fault in that work as a Refusal.
  void synchronize(const Frontier& frontier);

 private:
  using Lock = std::unique_lock<std::mutex>;

  [[noreturn]] void interrupt(Lock& lock);
  void wait(const Frontier& frontier, Lock& lock);
  Frontier everything() const;
  void add_implicit_order(const Stream& stream, Frontier& frontier);
  void forget_finished_streams();
  void serve(const std::shared_ptr<Stream>& stream);

  /// What all devices have in common, since one's work can be ordered after another's.
  struct Common {
    std::mutex mutex;                          // Guards every scheduler, and the streams' contents.
    std::vector<const Scheduler*> schedulers;  // None is ever destroyed.
    FaultLog faults;
    std::stop_source stop;
    std::thread::id interrupter;  // The thread whose wait was interrupted last.
  };
  static Common& common();

  Common& common_ = common();
  const std::shared_ptr<Stream> legacy_;
  std::vector<std::shared_ptr<Stream>> streams_;  // All the others.
};

}  // namespace cukiln::cpu
