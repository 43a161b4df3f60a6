#pragma once

namespace cukiln {

/// Calls `function(argument)` as this thread ends. Use it in place of a thread_local's destructor,
/// which MinGW runs after it has freed the object. By then plain ones may have been reset.
void at_thread_exit(void (*function)(void*), void* argument);

/// Calls `function` in `exit`, while other threads still run. In a DLL, std::atexit is too late.
void at_process_exit(void (*function)());

/// Calls `function` in each child that `fork` makes from now on.
void in_each_forked_child(void (*function)());

/// Whether the process's other threads have vanished, perhaps while holding locks. That is so in a
/// forked child, and on Windows in a DLL's exit handlers and static destructors.
bool other_threads_are_gone();

}  // namespace cukiln
