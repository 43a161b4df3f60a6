#include "compiler/exit_gate.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>

#include "compiler/compiler.hpp"
#include "support/system.hpp"
#include "support/threads.hpp"

namespace cukiln::compiler {
namespace {

void check_fork();

struct Gate {
  Gate() { in_each_forked_child(check_fork); }

  std::mutex mutex;
  std::condition_variable changed;
  int in_flight = 0;
  std::optional<std::thread::id> exiting_thread;
};

Gate& gate() {
  static auto* const instance = new Gate;  // Never destroyed: threads wait on it for ever.
  return *instance;
}

/// A finished compile leaves nothing for a fork to break, but one in flight leaves locks held.
void check_fork() {
  const std::unique_lock lock(gate().mutex, std::try_to_lock);
  if (!lock || gate().in_flight != 0) detail::forked = true;
}

}  // namespace

CompileInFlight::CompileInFlight() {
  std::unique_lock lock(gate().mutex);
  const std::thread::id self = std::this_thread::get_id();
  gate().changed.wait(lock, [&] { return gate().exiting_thread.value_or(self) == self; });
  ++gate().in_flight;
}

CompileInFlight::~CompileInFlight() {
  const std::lock_guard lock(gate().mutex);
  if (--gate().in_flight == 0) gate().changed.notify_all();
}

// A handler cannot be withdrawn, so one for each compile would be a leak. A library adds its own
// ever more seldom, as it reaches code for the first time, and so does this.
void hold_exit_for_compiles(Tool tool) {
  constexpr std::uint64_t for_each_doubling = 256;
  static std::array<std::atomic<std::uint64_t>, 3> calls;
  const std::uint64_t earlier = calls[static_cast<std::size_t>(tool)]++;
  const std::uint64_t interval = std::bit_floor(earlier) / for_each_doubling;
  if (interval == 0 || earlier % interval == 0) std::atexit(stop_compiling_on_other_threads);
}

void stop_compiling_on_other_threads() {
  if (other_threads_are_gone()) return;  // The compiles that it counts will never end.
  std::unique_lock lock(gate().mutex);
  gate().exiting_thread = std::this_thread::get_id();
  gate().changed.wait(lock, [] { return gate().in_flight == 0; });
}

}  // namespace cukiln::compiler
