#include "support/interruption.hpp"

#include <atomic>
#include <thread>

namespace cukiln {
namespace {

std::atomic<InterruptionCheck> current_check = nullptr;
std::atomic<std::thread::id> hearer;

}  // namespace

void set_interruption_check(InterruptionCheck check) {
  current_check = check;
  hearer = check != nullptr ? std::this_thread::get_id() : std::thread::id();
}

bool this_thread_hears_signals() { return hearer.load() == std::this_thread::get_id(); }

bool is_interrupted() {
  const InterruptionCheck check = current_check;
  return check != nullptr && check();
}

}  // namespace cukiln
