#pragma once

// How a long wait learns that its caller wants out, as after Ctrl-C. An interpreter runs signal
// handlers only when it is asked to, so a wait has to ask.

#include <chrono>

namespace cukiln {

/// How long a wait may go without calling `is_interrupted`.
inline constexpr std::chrono::milliseconds interruption_period{50};

using InterruptionCheck = bool (*)();

/// Until this is called, no wait is ever interrupted. The last thread to call it is taken to be the
/// one whose `check` can give true.
void set_interruption_check(InterruptionCheck check);

/// Whether this thread should give up its wait. It may run the user's code, so hold no lock.
bool is_interrupted();

/// Whether it is worth making this thread's waits interruptible where that has a cost.
bool this_thread_hears_signals();

}  // namespace cukiln
