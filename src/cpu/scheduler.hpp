#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/fault_log.hpp"

namespace cukiln::cpu {

/// What a stream's thread does for one operation. It must not throw.
using Work = std::function<std::optional<Fault>()>;

/// All that a wait waits for.
using Frontier = std::vector<Dependency>;

/// One device's streams, each a queue with a thread of its own. Safe to share by threads.
class Scheduler {
 public:
  Scheduler();

  const std::shared_ptr<Stream>& legacy_stream() const { return legacy_; }

  /// A blocking stream takes turns with the legacy one.
  std::shared_ptr<Stream> open(bool is_blocking);

  /// Lets the stream's thread end, once it has done what is queued.
  void close(Stream& stream);

  /// Queues `work`, which may be empty, to run after the stream's earlier work and `after`. Waits
  /// while the queue is full.
  Mark submit(const std::shared_ptr<Stream>& stream, Work work, Frontier after = {});

  /// What has been queued so far, on one stream or on all.
  Frontier frontier(const std::shared_ptr<Stream>& stream);
  Frontier frontier();

  bool has_reached(const Frontier& frontier);
  void wait(const Frontier& frontier);

  /// Waits, and then throws a fault in that work as a Refusal.
  void synchronize(const Frontier& frontier);

 private:
  void add_implicit_order(const Stream& stream, Frontier& frontier);
  void forget_finished_streams();
  void serve(const std::shared_ptr<Stream>& stream);

  std::mutex mutex_;  // Guards the streams' contents too.
  const std::shared_ptr<Stream> legacy_;
  std::vector<std::shared_ptr<Stream>> streams_;  // All the others.
  FaultLog faults_;
};

}  // namespace cukiln::cpu
