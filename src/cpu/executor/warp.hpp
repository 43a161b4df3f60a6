#pragma once

#include <stdexcept>
#include <string>

#include "cpu/executor/call_stack.hpp"
#include "cpu/executor/program.hpp"

namespace cukiln::cpu {

class Block;

/// Thrown by a handler to end the launch.
struct Trap : std::runtime_error {
  Trap(driver::Status status, const std::string& problem, const Op& op, U32 thread)
      : std::runtime_error(problem), status(status), op(&op), thread(thread) {}

  driver::Status status;
  const Op* op;
  U32 thread;
};

/// The outcome of a `bar.red`.
struct Votes {
  U32 cast = 0;
  U32 in_favour = 0;
};

/// Up to 32 threads. Each has its own program counter, and those that share the lowest one run
/// together, so lanes that part at a branch meet again where their paths do.
class Warp {
 public:
  Warp(const Program& program, Block& block, unsigned index, Mask threads);

  /// Puts every thread at the kernel's first op.
  void start();

  /// Runs until no lane can, or until it is another warp's turn.
  void run();

  bool can_run() const { return ready_ != 0 && barrier_ == nullptr; }
  bool has_exited() const { return live_ == 0; }

  /// Reports what the warp is waiting for in vain.
  [[noreturn]] void trap_deadlock() const;

  // The rest is for handlers and the block.

  RegisterFile& registers() { return registers_; }
  const Program& program() const { return program_; }
  Block& block() const { return block_; }
  unsigned index() const { return index_; }
  CallStack& stack(unsigned lane) { return stacks_[lane]; }

  /// For a jump, the op after it, which the handler replaces.
  U32& program_counter(unsigned lane) { return counters_[lane]; }

  /// The lanes of a collective may stand at different ops, each with its own operands.
  const Op& op_of(unsigned lane) const { return program_.ops[counters_[lane]]; }

  /// Notes an op that waiting loops are made of, so that such a loop gives way early.
  void note_polling() { budget_ -= polling_cost; }

  void wait_at_barrier(const Op& op) { barrier_ = &op; }
  void leave_barrier(Votes votes) {
    barrier_ = nullptr;
    votes_ = votes;
  }
  Votes barrier_votes() const { return votes_; }

  [[noreturn]] void trap(const Op& op, unsigned lane, driver::Status status,
                         const std::string& problem) const;

 private:
  /// The backward branches and jumps that make one turn.
  static constexpr int turn_budget = 4096;
  static constexpr int polling_cost = 256;

  /// Lanes that run together.
  struct Group {
    Mask lanes;
    U32 counter;
    U32 next_counter;  ///< Where the nearest lanes ahead stand.
  };

  Group lowest_group();
  void run_group(Group group);
  void divert(const Op& op, U32 counter, Mask lanes);
  void move(Mask lanes, U32 counter);
  void spend_budget(Mask lanes);
  void complete_collectives();

  RegisterFile registers_;
  const Program& program_;
  Block& block_;
  unsigned index_;
  Mask threads_;

  Lanes<U32> counters_{};
  Mask live_ = 0;
  Mask ready_ = 0;     ///< Live, and not waiting at a collective.
  Mask deferred_ = 0;  ///< Used up a turn, and run again only when no other lane can.
  int budget_ = 0;
  bool turn_is_over_ = false;

  const Op* barrier_ = nullptr;
  Votes votes_;
  Lanes<CallStack> stacks_;
};

}  // namespace cukiln::cpu
