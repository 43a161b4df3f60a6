#pragma once

#include "support/interruption.hpp"

namespace cukiln::cpu {

/// Waits on a caller's thread until `is_over`. Gives false if it is interrupted first.
template <class Condition, class Lock, class Predicate>
[[nodiscard]] bool wait_unless_interrupted(Condition& changed, Lock& lock, Predicate is_over) {
  while (!changed.wait_for(lock, interruption_period, is_over)) {
    lock.unlock();
    const bool gives_up = is_interrupted();
    lock.lock();
    if (gives_up) return false;
  }
  return true;
}

}  // namespace cukiln::cpu
