#include "compiler/exit_gate.hpp"

#include <condition_variable>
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

void hold_exit_for_compiles() { std::atexit(stop_compiling_on_other_threads); }

void stop_compiling_on_other_threads() {
  if (other_threads_are_gone()) return;  // The compiles that it counts will never end.
  std::unique_lock lock(gate().mutex);
  gate().exiting_thread = std::this_thread::get_id();
  gate().changed.wait(lock, [] { return gate().in_flight == 0; });
}

}  // namespace cukiln::compiler
