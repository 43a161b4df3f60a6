#pragma once

namespace cukiln::compiler {

/// Held while a thread is inside NVRTC, libNVVM or nvJitLink, so that the process does not destroy
/// their static objects under it. See `stop_compiling_on_other_threads`.
class CompileInFlight {
 public:
  CompileInFlight();
  CompileInFlight(const CompileInFlight&) = delete;
  CompileInFlight& operator=(const CompileInFlight&) = delete;
  ~CompileInFlight();
};

enum class Tool { nvrtc, nvvm, jit_link };

/// Makes `exit` wait for compiles in flight. Exit handlers run newest first and those libraries
/// register their own as they go, so call this before each compile.
void hold_exit_for_compiles(Tool tool);

}  // namespace cukiln::compiler
