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
  bool push(const Routine& callee, const Interface& site, const Op& call, RegisterFile& registers,
            unsigned lane);

  /// Hands the results to the caller, and returns the op that made the call.
  const Op& pop(RegisterFile& registers, unsigned lane);

  /// `alloca`: the address of new garbage, which lasts until the function returns or `shrink`.
  /// Nothing if the stack would overflow.
  std::optional<U32> grow(U64 size, U32 alignment);

  /// False if `end` is not a size that the memory had in this call.
  bool shrink(U64 end);

  /// The calls in progress, the outermost first.
  std::size_t depth() const { return calls_.size(); }
  const Op& call(std::size_t level) const { return *calls_[level].op; }

 private:
  struct Call {
    const Routine* callee;
    const Interface* site;
    const Op* op;
    U32 frame;
    U32 caller_end;
    bool is_recursive;
  };

  void copy(std::span<const FrameRange> from, U32 from_frame, std::span<const FrameRange> to,
            U32 to_frame);

  const Routine* kernel_ = nullptr;
  std::vector<std::byte> memory_;
  std::vector<Call> calls_;
  std::vector<U64> saved_registers_;
};

}  // namespace cukiln::cpu
