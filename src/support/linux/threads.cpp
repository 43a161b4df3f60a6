#include "support/threads.hpp"

#include <cxxabi.h>
#include <pthread.h>

#include <cstdlib>

#include "support/system.hpp"

namespace cukiln {

void at_thread_exit(void (*function)(void*), void* argument) {
  // The last argument is any address in the library that must stay loaded until then.
  abi::__cxa_thread_atexit(function, argument, reinterpret_cast<void*>(function));
}

void at_process_exit(void (*function)()) { std::atexit(function); }

void in_each_forked_child(void (*function)()) { pthread_atfork(nullptr, nullptr, function); }

bool other_threads_are_gone() { return in_forked_child(); }

}  // namespace cukiln
