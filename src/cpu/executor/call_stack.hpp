#pragma once

#include <span>
#include <vector>

#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

/// What memory holds before it is written, so that a kernel cannot get away with assuming zeros.
inline constexpr std::byte garbage{0xCD};

/// One thread's local memory and calls in progress. Return addresses and saved registers are kept
/// apart from the memory, so no store can reach them.
class CallStack {
 public:
  /// The frames in use. Local addresses count from its start.
  std::span<std::byte> memory() { return memory_; }
  U32 frame() const { return calls_.empty() ? 0 : calls_.back().frame; }

  void reset(const Routine& kernel);

  /// Gives `callee` a frame that holds its arguments. False if the stack would overflow.
  bool push(const Routine& callee, const Interface& site, U32 return_address,
            RegisterFile& registers, unsigned lane);

  /// Hands the results to the caller, and returns the op to go on from.
  U32 pop(RegisterFile& registers, unsigned lane);

 private:
  struct Call {
    const Routine* callee;
    const Interface* site;
    U32 return_address;
    U32 frame;
    U32 caller_end;
    bool is_recursive;
  };

  void copy(std::span<const FrameRange> from, U32 from_frame, std::span<const FrameRange> to,
            U32 to_frame);

  std::vector<std::byte> memory_;
  std::vector<Call> calls_;
  std::vector<U64> saved_registers_;
};

}  // namespace cukiln::cpu
