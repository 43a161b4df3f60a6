#include "support/threads.hpp"

#include <cstdlib>
#include <memory>

#include "support/windows/win32.hpp"

// In ntdll.dll, but in no header. NOLINTNEXTLINE(readability-identifier-naming)
extern "C" BOOLEAN NTAPI RtlDllShutdownInProgress();

namespace cukiln {
namespace {

// The library's threads and their exit handlers outlive any FreeLibrary.
[[maybe_unused]] const bool is_pinned = [] {
  HMODULE self = nullptr;
  return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                            reinterpret_cast<const wchar_t*>(&at_thread_exit), &self);
}();

struct ExitHandler {
  void (*function)(void*);
  void* argument;
  std::unique_ptr<ExitHandler> older;
};

void WINAPI run_exit_handlers(void* newest) {
  if (other_threads_are_gone()) return;
  const std::unique_ptr<ExitHandler> all(static_cast<ExitHandler*>(newest));
  for (const ExitHandler* handler = all.get(); handler != nullptr; handler = handler->older.get()) {
    handler->function(handler->argument);
  }
}

}  // namespace

// A fibre slot's callback runs before the loader's lock is taken, so a handler may wait.
void at_thread_exit(void (*function)(void*), void* argument) {
  static const DWORD slot = FlsAlloc(run_exit_handlers);
  if (slot == FLS_OUT_OF_INDEXES) return;
  std::unique_ptr<ExitHandler> older(static_cast<ExitHandler*>(FlsGetValue(slot)));
  FlsSetValue(slot, new ExitHandler{function, argument, std::move(older)});
}

// MinGW gives each DLL its own atexit, but _onexit is the C runtime's. It ignores the result.
void at_process_exit(void (*function)()) { _onexit(reinterpret_cast<_onexit_t>(function)); }

void in_each_forked_child(void (*)()) {}

bool other_threads_are_gone() { return RtlDllShutdownInProgress() != 0; }

}  // namespace cukiln
