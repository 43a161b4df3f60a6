#include "cpu/executor/warp.hpp"

#include <algorithm>

#include "support/format.hpp"

namespace cukiln::cpu {

Warp::Warp(const Program& program, Block& block, unsigned index, Mask threads)
    : registers_(program.register_bytes),
      program_(program),
      block_(block),
      index_(index),
      threads_(threads) {}

void Warp::start() {
  const Routine& kernel = *program_.routines[program_.kernel];
  counters_.fill(kernel.entry);
  live_ = ready_ = threads_;
  deferred_ = 0;
  if (kernel.frame_bytes == 0 && program_.call_sites.empty()) return;
  for (const unsigned lane : LanesOf{threads_}) stacks_[lane].reset(kernel);
  registers_.fill(program_.frame, Width::bits32, all_lanes, 0);
}

void Warp::run() {
  budget_ = turn_budget;
  turn_is_over_ = false;
  while (can_run() && !turn_is_over_) run_group(lowest_group());
}

Warp::Group Warp::lowest_group() {
  if ((ready_ & ~deferred_) == 0) deferred_ = 0;
  const Mask candidates = ready_ & ~deferred_;

  Lanes<U32> counters;
  Group group{0, UINT32_MAX, UINT32_MAX};
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    counters[lane] = counters_[lane] | ((candidates & lane_bit[lane]) != 0 ? 0 : UINT32_MAX);
    group.counter = std::min(group.counter, counters[lane]);
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const U32 is_member = counters[lane] == group.counter ? UINT32_MAX : 0;
    group.lanes |= lane_bit[lane] & is_member;
    group.next_counter = std::min(group.next_counter, counters[lane] | is_member);
  }
  return group;
}

// While the group stays together, its counter is a local variable and the lanes' own are stale.
void Warp::run_group(Group group) {
  const Op* const ops = program_.ops.data();
  U32 counter = group.counter;
  while (counter < group.next_counter) {
    const Op& op = ops[counter];
    const Mask lanes = group.lanes & (registers_.predicate(op.guard) ^ op.guard_flip);
    if (lanes == 0) {
      ++counter;
    } else if (op.flow == Flow::next) [[likely]] {
      op.handler(*this, op, lanes);
      ++counter;
    } else if (op.flow == Flow::branch && lanes == group.lanes) {
      if (op.immediate <= counter) spend_budget(lanes);
      counter = op.immediate;
      if (turn_is_over_) break;
    } else {
      move(group.lanes, counter + 1);
      return divert(op, counter, lanes);
    }
  }
  move(group.lanes, counter);
}

void Warp::divert(const Op& op, U32 counter, Mask lanes) {
  if (op.flow == Flow::branch) {
    move(lanes, op.immediate);
    if (op.immediate <= counter) spend_budget(lanes);
  } else if (op.flow == Flow::jump) {
    op.handler(*this, op, lanes);
    spend_budget(lanes);
  } else {
    move(lanes, counter);
    ready_ &= ~lanes;
    if (op.flow == Flow::exit) live_ &= ~lanes;
    complete_collectives();
  }
}

void Warp::move(Mask lanes, U32 counter) {
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    counters_[lane] = (lanes & lane_bit[lane]) != 0 ? counter : counters_[lane];
  }
}

// Lanes that loop for long may be waiting for others, which the lowest counter alone would starve.
void Warp::spend_budget(Mask lanes) {
  if (--budget_ > 0) return;
  deferred_ |= lanes;
  turn_is_over_ = true;
}

// A collective needs every live lane of its mask at one of the same kind with the same mask.
void Warp::complete_collectives() {
  const auto members_of = [this](unsigned lane) {
    return registers_.get<Mask>(op_of(lane).in[0], lane) & live_;
  };
  for (Mask waiting = live_ & ~ready_; waiting != 0;) {
    const unsigned leader = first_lane(waiting);
    const Op& op = op_of(leader);
    const Mask members = members_of(leader);
    if ((members & lane_bit[leader]) == 0) {
      trap(op, leader, driver::Status::illegal_instruction,
           format("lane {} is not in the mask that it gave to a warp-wide operation", leader));
    }
    Mask arrived = 0;
    for (const unsigned lane : LanesOf{waiting & members}) {
      if (op_of(lane).handler == op.handler && members_of(lane) == members) {
        arrived |= lane_bit[lane];
      }
    }
    waiting &= ~arrived;
    if (arrived != members) continue;

    op.handler(*this, op, members);
    for (const unsigned lane : LanesOf{members}) ++counters_[lane];
    ready_ |= members;
  }
}

void Warp::trap_deadlock() const {
  const unsigned lane = first_lane(live_);
  trap(barrier_ != nullptr ? *barrier_ : op_of(lane), lane, driver::Status::launch_failed,
       "a barrier can never complete: the threads that it needs have exited or wait elsewhere");
}

void Warp::trap(const Op& op, unsigned lane, driver::Status status,
                const std::string& problem) const {
  throw Trap(status, problem, op, index_ * warp_size + lane);
}

}  // namespace cukiln::cpu
