#include "support/interruption.hpp"

#include <atomic>

namespace cukiln {
namespace {

std::atomic<InterruptionCheck> current_check = nullptr;

}  // namespace

void set_interruption_check(InterruptionCheck check) { current_check = check; }

bool is_interrupted() {
  const InterruptionCheck check = current_check;
  return check != nullptr && check();
}

}  // namespace cukiln
