#pragma once

#include <string>
#include <vector>

#include "cpu/executor/launch.hpp"
#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {

struct Frame {
  const ptx::Function* function;
  const ptx::Instruction* instruction;
};

/// Where a thread stands, and then the calls that led there, back to the kernel.
using Backtrace = std::vector<Frame>;

Backtrace backtrace(Warp& warp, const Op& op, unsigned lane);

/// A place in the code, in the user's terms.
struct SourcePlace {
  std::string name;       ///< "util.h:3 (called from kernel.cu:12)". Empty if nothing is known.
  std::string text;       ///< The line that the name starts with, if it is known.
  bool is_users = false;  ///< Whether the thread is in the user's code, not in what that calls.
};

/// Names the user's innermost line, as a line of CUB or of `atomicAdd` would be of no help.
SourcePlace find_in_source(const Launch& launch, const Backtrace& frames);

/// The innermost instruction of the backtrace that is the user's: a cheap way to remember a place.
const ptx::Instruction* users_instruction(Warp& warp, const Op& op, unsigned lane);

/// Whether an op's own line is in the toolkit's headers.
bool is_in_library(const Warp& warp, const Op& op);

/// As in "kernel.cu:12", or the line of the PTX if it has no line information.
std::string describe_origin(const Warp& warp, const ptx::Instruction& instruction);

}  // namespace cukiln::cpu
