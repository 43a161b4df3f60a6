#include "signals.hpp"

#include <optional>

#include "python.hpp"
#include "runtime/embedding.hpp"
#include "stable_abi.hpp"
#include "views.hpp"

namespace cukiln::python {
namespace {

/// What a handler has raised, until the wait that ran it has returned. Guarded by the GIL.
std::optional<nb::python_error>& raised() {
  static auto& error = *new std::optional<nb::python_error>;
  return error;
}

bool run_signal_handlers() {
  const nb::error_scope unwinding;  // A destructor may wait while an exception is on its way.
  if (PyErr_CheckSignals() == 0) return false;
  raised().emplace();
  // A wait in a destructor cannot raise, so the interpreter does it at its next step.
  Py_AddPendingCall([](void*) { return raise_interruption() ? -1 : 0; }, nullptr);
  return true;
}

bool is_interrupted() {
  if (Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) return false;
  // A launch keeps the GIL while it waits for room, and the main thread needs it for its handlers.
  if (holds_gil()) without_gil([] {});
  bool interrupted = false;
  clean_up_in_python([&] { interrupted = run_signal_handlers(); });
  return interrupted;
}

}  // namespace

void handle_signals_in_waits() {
  detail::interrupt_waits_when(is_interrupted);
  // Only the main thread runs handlers and pending calls, and another may be doing the import.
  const auto on_main_thread = [](void*) {
    detail::interrupt_waits_when(is_interrupted);
    return 0;
  };
  Py_AddPendingCall(on_main_thread, nullptr);
}

bool raise_interruption() {
  if (!raised()) return false;
  raised()->restore();
  raised().reset();
  return true;
}

}  // namespace cukiln::python
