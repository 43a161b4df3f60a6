#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "cpu/executor/executor.hpp"

namespace cukiln::cpu {

class Stream;

/// The point in a stream at which its first `count` operations are done.
struct Mark {
  std::shared_ptr<Stream> stream;
  std::uint64_t count = 0;
};

/// A mark that something comes after, and why.
struct Dependency {
  Mark mark;
  bool is_implicit = false;  ///< Only the legacy stream's ordering asks for it.
};

/// The faults that no caller has heard of yet, and which waits should hear of each.
///
/// A fault goes to a wait on its own stream, or on work ordered after it. The legacy stream orders
/// work that has nothing else in common, so by that path it goes only to the thread that caused it.
class FaultLog {
 public:
  void add(Fault fault, const Mark& origin, std::thread::id launcher);

  /// Notes that `later` comes after `earlier`, and so after its faults.
  void order(const Dependency& earlier, const Mark& later);

  /// Removes the first fault that this thread should hear of, having waited for `awaited`. Its
  /// stream's later faults within that wait go with it, as they are likely to be its echoes.
  std::optional<Fault> take(std::span<const Dependency> awaited);

  bool has_fault_from(const Stream& stream) const;

 private:
  struct Entry {
    Fault fault;
    std::thread::id launcher;
    std::vector<Dependency> followers;  ///< The first is the operation that failed.

    const Stream* origin() const { return followers.front().mark.stream.get(); }
    bool precedes(const Mark& mark, bool or_implicitly) const;
  };

  std::vector<Entry> entries_;
};

}  // namespace cukiln::cpu
