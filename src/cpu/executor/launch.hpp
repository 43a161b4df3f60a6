#pragma once

#include <atomic>
#include <span>

#include "cpu/executor/globals.hpp"
#include "cpu/executor/program.hpp"
#include "ptx/notes.hpp"

namespace cukiln::cpu {

/// What a module gives its kernels, besides their code.
struct Surroundings {
  GlobalMemory& memory;
  const Globals& globals;
  const ptx::Notes& notes;
};

/// What the workers of one launch share.
struct Launch : Surroundings {
  const Program& program;
  const LaunchShape& shape;
  std::span<const std::byte> parameters;
  std::atomic<bool> stopped = false;
};

}  // namespace cukiln::cpu
